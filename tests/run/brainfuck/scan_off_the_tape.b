[ Each scan is one cell longer than the last, until one reaches the end.
// flags: --tape 300
// err: the pointer left the tape
// exit: 101
]
>+[[<]>[>]+]
