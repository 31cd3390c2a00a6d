Prints its input backwards

>,[>,]      read into one cell after another; at the end of input the cell stays 0
<[.<]       print on the way back
