// Starts a C `main` on the system's UCRT, whose own start-up code ships only with Visual Studio.

#define IMPORT __declspec(dllimport)
#define UNEXPANDED_ARGUMENTS 1

typedef void (*Constructor)(void);

IMPORT int _configure_narrow_argv(int mode);
IMPORT int _initialize_narrow_environment(void);
IMPORT char **_get_initial_narrow_environment(void);
IMPORT int *__p___argc(void);
IMPORT char ***__p___argv(void);
IMPORT _Noreturn void exit(int code);
int main(int count, char **arguments, char **environment);

// The linker lays out these sections in the order of their names, so each pair encloses one kind of constructors.
__attribute__((section(".ctora"), used)) static const Constructor mingw_first = 0;
__attribute__((section(".ctorz"), used)) static const Constructor mingw_last = 0;
__attribute__((section(".CRT$XCA"), used)) static const Constructor microsoft_first = 0;
__attribute__((section(".CRT$XCZ"), used)) static const Constructor microsoft_last = 0;

// A `main` compiled for MinGW calls this first.
void __main(void) {}

static void construct(const Constructor *volatile next, const Constructor *last) {
    for (; next != last; next = next + 1)
        if (*next) (*next)();
}

void mainCRTStartup(void) {
    _configure_narrow_argv(UNEXPANDED_ARGUMENTS);
    _initialize_narrow_environment();
    construct(&microsoft_first, &microsoft_last);
    construct(&mingw_first, &mingw_last);
    exit(main(*__p___argc(), *__p___argv(), _get_initial_narrow_environment()));
}
