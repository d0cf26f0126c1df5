// Seeded loads and service times.
import { randomExponential, randomLcg, randomLogNormal, randomPoisson } from "d3-random";

export const LOAD_SHAPES = ["smooth", "bursty", "step", "daily"] as const;
export type LoadShape = (typeof LOAD_SHAPES)[number];

export interface LoadOptions {
  /** The mean number of messages per second. */
  rate: number;
  seconds: number;
  seed?: number;
}

type Random = () => number;

/** Consecutive seeds would give a linear congruential generator similar first values, so they are spread. */
function createRandom(seed: number): Random {
  return randomLcg(((seed + 1) * Math.SQRT2 * Math.PI) % 1);
}

const BURST = { meanSeconds: 12, meanGapSeconds: 36 };

/** Alternates between silence and bursts of random length and height. */
function createBurstProfile(random: Random, seconds: number): number[] {
  const getExponential = randomExponential.source(random)(1);
  const getHeight = randomLogNormal.source(random)(0, 0.5);
  const profile: number[] = [];
  while (profile.length < seconds) {
    const height = getHeight();
    for (let left = 1 + getExponential() * BURST.meanSeconds; left >= 1; left--) profile.push(height);
    for (let left = getExponential() * BURST.meanGapSeconds; left >= 1; left--) profile.push(0);
  }
  return profile.slice(0, seconds);
}

function fromCurve(getHeight: (fraction: number) => number): (random: Random, seconds: number) => number[] {
  return (_, seconds) => Array.from({ length: seconds }, (_, second) => getHeight(second / seconds));
}

/** The relative rate in each second. */
const PROFILES: Record<LoadShape, (random: Random, seconds: number) => number[]> = {
  smooth: fromCurve(() => 1),
  bursty: createBurstProfile,
  // Four times the rate in the middle third.
  step: fromCurve((fraction) => (fraction >= 1 / 3 && fraction < 2 / 3 ? 4 : 1)),
  // One day's cycle over the whole duration, whose peak is nine times its trough.
  daily: fromCurve((fraction) => 1 - 0.8 * Math.cos(2 * Math.PI * fraction)),
};

/** The Poisson arrivals in each second. */
export function generateLoad(shape: LoadShape, { rate, seconds, seed = 0 }: LoadOptions): number[] {
  const random = createRandom(seed);
  const profile = PROFILES[shape](random, seconds);
  const scale = (rate * seconds) / profile.reduce((sum, height) => sum + height, 0);
  const createPoisson = randomPoisson.source(random);
  return profile.map((height) => (height > 0 ? createPoisson(height * scale)() : 0));
}

const SERVICE_TIME_COUNT = 16_381;

/** Log-normal service times in seconds. Message `n` takes the one at `n % length`. */
export function generateServiceTimes(meanMs: number, variation = 0.25, seed = 0): Float64Array {
  const sigma = Math.sqrt(Math.log1p(variation ** 2));
  const getFactor = randomLogNormal.source(createRandom(seed + 0.5))(-(sigma ** 2) / 2, sigma);
  return Float64Array.from({ length: SERVICE_TIME_COUNT }, () => (getFactor() * meanMs) / 1000);
}
