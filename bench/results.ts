import { table } from '../cli/output';
import type { Benchmark, Figure } from './figure';

interface JudgedFigure extends Figure {
  readonly benchmark: string;
  /** Our time over that of what it is measured beside. */
  readonly ratio?: number;
  readonly met: boolean;
}

interface NoFigure {
  readonly benchmark: string;
  readonly reason: string;
}

export interface Results {
  readonly figures: JudgedFigure[];
  readonly skipped: NoFigure[];
  readonly failed: NoFigure[];
}

function judge(benchmark: string, figure: Figure): JudgedFigure {
  const { seconds, beside, atMost, memory } = figure;
  const ratio = beside && seconds / beside.seconds;
  const met = (ratio ?? seconds) <= atMost && (!memory || memory.peakMiB < memory.belowMiB);
  return { benchmark, ...figure, ratio, met };
}

/** One at a time, so that none slows another. A failure costs only its own figures. */
export async function runBenchmarks(
  benchmarks: readonly Benchmark[],
  progress: (line: string) => void,
): Promise<Results> {
  const results: Results = { figures: [], skipped: [], failed: [] };
  for (const benchmark of benchmarks) {
    const { name } = benchmark;
    try {
      const reason = benchmark.lacks?.();
      if (reason) {
        results.skipped.push({ benchmark: name, reason });
        continue;
      }
      progress(`measuring ${name}`);
      results.figures.push(...(await benchmark.run()).map((figure) => judge(name, figure)));
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      results.failed.push({ benchmark: name, reason });
    }
  }
  return results;
}

const duration = (seconds: number): string => `${seconds.toFixed(seconds < 10 ? 3 : 1)} s`;

function row({ work, seconds, beside, ratio, atMost, memory, met }: JudgedFigure): string[] {
  return [
    work,
    duration(seconds) + (memory ? `, ${Math.ceil(memory.peakMiB)} MiB` : ''),
    beside?.what ?? '',
    beside ? duration(beside.seconds) : '',
    ratio?.toFixed(2) ?? '',
    `<= ${atMost}${beside ? '' : ' s'}${memory ? `, < ${memory.belowMiB} MiB` : ''}`,
    met ? 'met' : 'MISSED',
  ];
}

export function formatResults({ figures, skipped, failed }: Results): string[] {
  const heading = ['WORK', 'TIME', 'BESIDE', 'ITS TIME', 'RATIO', 'TARGET', 'RESULT'];
  return [
    ...(figures.length > 0 ? [...table([heading, ...figures.map(row)]), ''] : []),
    ...figures.flatMap(({ work, remark }) => (remark ? `${work}: ${remark}` : [])),
    ...skipped.map(({ benchmark, reason }) => `Skipped ${benchmark}: ${reason}`),
    ...failed.map(({ benchmark, reason }) => `FAILED ${benchmark}: ${reason}`),
  ];
}
