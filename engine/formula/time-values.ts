// The values of Go's time package that a formula can hold.
import { formatDuration, formatTime } from "./time-format.ts";

export class Time {
  readonly type = "time";
  constructor(readonly zoned: Temporal.ZonedDateTime) {}

  valueOf(): bigint {
    return this.zoned.epochNanoseconds;
  }

  toString(): string {
    return formatTime(this.zoned, "2006-01-02 15:04:05.999999999 -0700 MST");
  }
}

export class Duration {
  readonly type = "duration";
  readonly nanoseconds: bigint;

  constructor(nanoseconds: bigint) {
    if (BigInt.asIntN(64, nanoseconds) !== nanoseconds) throw new RangeError("a duration is at most 292 years");
    this.nanoseconds = nanoseconds;
  }

  valueOf(): bigint {
    return this.nanoseconds;
  }

  toString(): string {
    return formatDuration(this.nanoseconds);
  }
}

export class TimeZone {
  readonly type = "zone";
  constructor(readonly id: string) {}

  valueOf(): string {
    return this.id;
  }

  toString(): string {
    return this.id;
  }
}

/** A weekday or a month: a number whose text is its name. */
export class NamedNumber {
  readonly type = "number";
  constructor(
    private readonly value: number,
    private readonly name: string,
  ) {}

  valueOf(): number {
    return this.value;
  }

  toString(): string {
    return this.name;
  }
}

export type TimeValue = Time | Duration | TimeZone | NamedNumber;
