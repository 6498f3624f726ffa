// Holds a pod's namespaces and reaps its orphans, as Kubernetes' own pause container does.
#include <signal.h>
#include <unistd.h>

static void end(int number) { _exit(0); }

int main(void) {
	signal(SIGTERM, end);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		pause();
	}
}
