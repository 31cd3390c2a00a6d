// stopwatch REPORT COMMAND...: runs a command, and writes its wall seconds, CPU seconds and peak kilobytes to REPORT.
// A child's peak memory starts from its parent's, so the parent has to be this small and cannot be Python.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct timespec start, end;
    struct rusage usage;
    int status;
    clock_gettime(CLOCK_MONOTONIC, &start);
    pid_t child = argc > 2 ? fork() : -1;
    if (child == 0) execvp(argv[2], argv + 2), _exit(127);
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return 127;
    clock_gettime(CLOCK_MONOTONIC, &end);
    FILE *report = fopen(argv[1], "w");
    double wall = end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9;
    double cpu = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    fprintf(report, "%f %f %ld\n", wall, cpu, usage.ru_maxrss);
    return fclose(report) || status;
}
