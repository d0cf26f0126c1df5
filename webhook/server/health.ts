import { Hono } from "hono";
import { Counter, Gauge, register } from "prom-client";

// The library's own process metrics sample the event loop a hundred times a second, which an idle server would pay for.
new Gauge({
  name: "process_resident_memory_bytes",
  help: "Resident memory size in bytes.",
  collect() {
    this.set(process.memoryUsage.rss());
  },
});

new Counter({
  name: "process_cpu_seconds_total",
  help: "Total user and system CPU time spent in seconds.",
  collect() {
    const { user, system } = process.cpuUsage();
    this.reset();
    this.inc((user + system) / 1e6);
  },
});

new Gauge({ name: "process_start_time_seconds", help: "Start time of the process since the epoch in seconds." }).set(
  Math.round(Date.now() / 1000 - process.uptime()),
);

/** `getNotReadyReason` returns undefined once the server is ready. */
export function createHealthRoutes(getNotReadyReason: () => string | undefined): Hono {
  return new Hono()
    .get("/healthz", (c) => c.text("ok\n"))
    .get("/readyz", (c) => c.text(`${getNotReadyReason() ?? "ok"}\n`, getNotReadyReason() ? 503 : 200))
    .get("/metrics", async (c) => c.body(await register.metrics(), 200, { "content-type": register.contentType }));
}
