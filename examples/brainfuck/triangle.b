Sierpinski's triangle: sixteen rows of Pascal's with a star for each odd number

Cell 0 counts the rows and cell 3 stays 0
From cell 6 on each number has three cells: a mark that is 1 / its parity / a spare

++++[>++++<-]>[-<+>]                    sixteen rows
>>>>>+>+<<<<<<<                         the first holds one odd number
[
    >>>>>>[                             print each number
        >[-<+>>++++++++++<]<-[->+<]+    put ten times its parity into the spare
        >>++++++++++++++++++++++++++++++++.[-]>
    ]
    +<<<[                               add a number at the end; then from right to left
        >[-<+>>+<]<-[->+<]+             copy the parity into the spare
        >>[->>[->+<]+>[-<->]<<<]        and if it is odd flip the next one
        <<<<<
    ]
    <<++++++++++.[-]<-                  end the line and count it
]
