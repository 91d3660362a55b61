/* Preloaded into qualify, to kill it the moment that journal record number KILL_AT is written. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long records_left;

/* The guardian and the servers must not inherit it. */
__attribute__((constructor)) static void arm(void) {
  records_left = strtol(getenv("KILL_AT"), NULL, 10);
  unsetenv("LD_PRELOAD");
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  static const char record[] = "\"at_ms\":";
  static const char chained[] = "\"previous\":";
  const ssize_t written = syscall(SYS_write, descriptor, bytes, count);
  if (memmem(bytes, count, record, sizeof record - 1) != NULL &&
      memmem(bytes, count, chained, sizeof chained - 1) != NULL && --records_left == 0) {
    kill(getpid(), SIGKILL);
  }
  return written;
}
