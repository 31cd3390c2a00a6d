// ucrtbase.dll leaves `atexit` to the compiler's start-up code.

__declspec(dllimport) int _crt_atexit(void (*function)(void));

int atexit(void (*function)(void)) { return _crt_atexit(function); }
