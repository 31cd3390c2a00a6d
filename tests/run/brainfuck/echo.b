[ The first loop is skipped, so it can hold any text. Input is read a byte at a time.
// in: héllo
// in: two
// out: héllo
// out: two
]
,[.[-],]
