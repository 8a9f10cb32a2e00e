import type { Benchmark } from '../figure';

export const LAB_BENCHMARKS: readonly Benchmark[] = [];
