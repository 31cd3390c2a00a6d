[ Output comes out before the panic.
// out: A
// err: the pointer left the tape
// exit: 101
]
++++++++[>++++++++<-]>+.[-]++++++++++.[<+]
