Ten passes put 70 100 110 40 30 and 10 into the next six cells
++++++++++[>+++++++>++++++++++>+++++++++++>++++>+++>+<<<<<<-]

>++.            H
>+.             e
>--..+++.       l l o
>++++.          comma
>++.            space
<<++++++++.     w
--------.+++.   o r
------.<-.      l d
>>>+.           exclamation mark
>.              new line
