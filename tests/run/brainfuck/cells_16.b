[ Prints 0, 1 or 2: how many of 256 and 65536 fit into a cell. Reading first keeps it from running at compile time.
// flags: --cell-bits 16
// out: 1
]
,++++++++++++++++[>++++++++++++++++<-]>
[>+>>+<<<-]>[>++++++++++++++++<-]>[<++++++++++++++++>-]
<[>>>+<<<[-]]>>[>+<[-]]
++++++[>++++++++<-]>.[-]++++++++++.
