/* The store behind report_counter. */
#ifndef WARPSAN_REPORT_COUNTERS_H
#define WARPSAN_REPORT_COUNTERS_H

/* Call once, before the first counter is made. */
void report_counters_watch_forks(void);

#endif
