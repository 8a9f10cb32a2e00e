/** One row of the report: our time, and the time of what it is measured beside. */
export interface Figure {
  readonly work: string;
  readonly seconds: number;
  readonly beside?: { readonly what: string; readonly seconds: number };
  /** The highest ratio that meets the target or, with nothing beside it, the most seconds. */
  readonly atMost: number;
  readonly memory?: { readonly peakMiB: number; readonly belowMiB: number };
  /** What else the run showed, such as the spread or the rows that were counted. */
  readonly remark?: string;
}

export interface Benchmark {
  /** Selects it on the command line. */
  readonly name: string;
  /** Why it cannot run here, and what to provide. */
  lacks?(): string | undefined;
  run(): Promise<Figure[]>;
}
