[ Reads past the end of input into a cell that holds 2, then prints it plus 66.
// flags: --eof zero
// out: B
]
++,>++++++[<+++++++++++>-]<.[-]++++++++++.
