[ With the option, the letter stops the program and flushes its output.
// flags: --exit-op=7
// out: A
// exit: 7
]
,++++++++[>++++++++<-]>+.[-]++++++++++.[e].
