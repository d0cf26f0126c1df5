// Who holds work: what a trigger type supplies so that scale-down can spare busy pods.

/** One consumer of a source. Idle consumers are listed too, so that addresses and names can be matched to pods. */
export interface Consumer {
  /** Unique and stable while the consumer is connected. */
  id: string;
  /** The client's IP address, as the server sees it. */
  address?: string;
  /** A name that may contain the pod's name, such as a worker identity. */
  name?: string;
  /** The units of work that it has received and not finished. */
  count: number;
  /** A number counts the units that it has finished. A string is any value that changes when it finishes one. */
  progress?: number | string;
}

export interface InFlightWork {
  /** The total. If it exceeds the sum over `consumers`, their statistics are out of date. */
  count: number;
  /** Set where the counts of `consumers` are periodic samples: the queue's own total, which is newer. */
  queueCount?: number;
  /** Absent where the source reports only the total. */
  consumers?: Consumer[];
  /** As for a Consumer, where the source reports only the total. */
  progress?: number | string;
  /** `consumers` only suggests who is busy: it orders the pods, and holds no replica count. */
  isAdvisory?: boolean;
  /** Why `consumers` may omit work, and what would complete it. */
  incomplete?: string;
}

/** The source cannot show work in flight as it is configured. */
export interface InFlightUnavailable {
  /** The cause, and what would enable it. */
  unavailable: string;
}

export type InFlightResult = InFlightWork | InFlightUnavailable | { error: string };
