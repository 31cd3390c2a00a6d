// MinGW's name for the stack probe. On x86-64 it has the same contract as Microsoft's.

__attribute__((naked)) void ___chkstk_ms(void) { __asm__("jmp __chkstk"); }
