__attribute__((noipa)) void work(void) { volatile int place = 0; place++; }
