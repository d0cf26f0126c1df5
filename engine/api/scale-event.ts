import { z } from "zod";

/** On an Event that records a change of the replica count. Its value is JSON that matches `scaleEventSchema`. */
export const SCALE_EVENT_ANNOTATION = "keda-ts.dev/scale-event";

export const scaleEventSchema = z.object({ from: z.number(), to: z.number(), reason: z.string() });
