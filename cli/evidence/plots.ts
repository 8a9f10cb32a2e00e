// The two plots of a database, as SVG. They hold no text but Keelson's own.
import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { knownWindows, lacksDrills } from '../../operations/evidence/assess';
import type { DatabaseEvidence, Stretch } from '../../operations/evidence/format';
import type { DrillRecord } from '../../operations/records/format';
import { given, type Line } from './blocks';
import { COLOURS } from './style';
import { UNKNOWN } from './words';

export interface Figure {
  readonly title: string;
  readonly svg?: string;
  readonly caption: Line;
}

/** The time that both plots span, in milliseconds. */
type Span = readonly [from: number, until: number];

const OUTCOMES = [
  { outcome: 'passed', row: 'Passed', look: { symbol: 'circle', fill: COLOURS.good, r: 2 } },
  {
    outcome: 'incomplete',
    row: 'Incomplete',
    look: { symbol: 'triangle', stroke: COLOURS.partial, strokeWidth: 1, r: 2 },
  },
  {
    outcome: 'failed',
    row: 'Failed',
    look: { symbol: 'times', stroke: COLOURS.bad, strokeWidth: 2, r: 4 },
  },
] as const;

const at = Date.parse;

function draw(title: string, span: Span, options: Plot.PlotOptions): string {
  const svg = Plot.plot({
    document: parseHTML('<html>').document,
    ariaLabel: title,
    // Narrow, so that its text stays legible when a phone scales it down.
    width: 420,
    height: 190,
    marginRight: 14,
    marginBottom: 38,
    x: { type: 'utc', domain: span, clamp: true, ticks: 5, label: null },
    ...options,
  });
  // The page's policy allows only its own style sheet.
  svg.querySelector('style')?.remove();
  svg.setAttribute('font-size', '12');
  svg.setAttribute('role', 'img');
  return svg.outerHTML.replace(/(\.\d\d)\d{4,}/g, '$1');
}

/** Each kind of thing has a row with its name, so that none is told apart by colour. */
function timeline(database: DatabaseEvidence, span: Span): Figure {
  const { kind, store, drills, restores, periodsWithoutDrill } = database;
  const [start, end] = span;
  const title = 'Recoverable window, backups and drills';
  if (!store && drills.length === 0) return { title, caption: [UNKNOWN] };
  const { archives = [], snapshots = [], holes = [] } = store ?? {};
  const backups = archives.flatMap((archive) => archive.backups);

  const rows: [string, Plot.Markish][] = [];
  const bars = (row: string, stretches: readonly Stretch[], colour: string): void => {
    const spans = stretches.map(({ from, until }) => ({
      x1: at(from),
      x2: until ? at(until) : end,
    }));
    const shown = spans.filter(({ x2 }) => x2 >= start);
    // The outline keeps one of a few minutes visible.
    const look = { fill: colour, stroke: colour, insetTop: 3, insetBottom: 3 };
    rows.push([row, Plot.barX(shown, { x1: 'x1', x2: 'x2', y: () => row, ...look })]);
  };
  const dots = (row: string, times: readonly string[], look: Plot.DotOptions): void => {
    const shown = times.map((time) => at(time)).filter((time) => time >= start);
    rows.push([row, Plot.dot(shown, { x: Plot.identity, y: () => row, ...look })]);
  };
  const stored = { symbol: 'square', fill: COLOURS.stored, r: 1.8 };

  if (store && kind === 'etcd')
    dots(
      'Snapshots',
      snapshots.map(({ takenAt }) => takenAt),
      stored,
    );
  if (store && kind === 'postgres') {
    bars('Recoverable', archives.flatMap(knownWindows), COLOURS.stored);
    bars('Holes', holes, COLOURS.bad);
    const ends = (restorable: boolean): string[] =>
      backups.filter((backup) => backup.restorable === restorable).map(({ endedAt }) => endedAt);
    dots('Backups', ends(true), stored);
    if (ends(false).length > 0) dots('Lack WAL', ends(false), { ...stored, fill: COLOURS.bad });
  }
  // An empty row would say that there was none.
  const isKnown = drills.length > 0 || !lacksDrills(database);
  for (const { outcome, row, look } of isKnown ? OUTCOMES : []) {
    const ended = drills.filter((drill) => drill.outcome === outcome).map(({ endedAt }) => endedAt);
    dots(row, ended, look);
  }
  if (periodsWithoutDrill) bars('No drill', periodsWithoutDrill, COLOURS.quiet);
  if (restores.length > 0)
    dots(
      'Restores',
      restores.map(({ endedAt }) => endedAt),
      { symbol: 'diamond', fill: 'currentColor' },
    );

  const svg = draw(title, span, {
    marginTop: 4,
    marginLeft: 84,
    y: { type: 'band', domain: rows.map(([row]) => row), tickSize: 0, grid: true, label: null },
    marks: rows.map(([, mark]) => mark),
  });
  const caption = given(
    store
      ? 'The window and the backups are those that the store holds today.'
      : 'The backups could not be listed.',
    lacksDrills(database) && 'Drills that could not be read are missing.',
  );
  return { title, svg, caption };
}

function restoreTimes(database: DatabaseEvidence, span: Span): Figure {
  const { drills, objectives } = database;
  const title = 'Restore time';
  const timed = drills.filter(({ restoreSeconds }) => restoreSeconds !== undefined);
  if (timed.length === 0)
    return {
      title,
      caption: [lacksDrills(database) ? UNKNOWN : 'No drill in this period measured it.'],
    };

  const goals = [
    ...timed.map((drill) => ({ time: at(drill.endedAt), seconds: drill.objectives?.recoveryTime })),
    { time: span[1], seconds: objectives?.recoveryTime },
  ];
  const longest = [
    ...goals.map(({ seconds }) => seconds),
    ...timed.map((drill) => drill.restoreSeconds),
  ].reduce((most: number, seconds) => Math.max(most, seconds ?? 0), 1);
  const [unit, size] =
    longest > 3 * 3600 ? ['hours', 3600] : longest > 180 ? ['minutes', 60] : ['seconds', 1];
  const dashed = { stroke: 'currentColor', strokeWidth: 1.2, strokeDasharray: '5 3' };
  const svg = draw(title, span, {
    marginTop: 22,
    marginLeft: 36,
    y: {
      ...{ label: unit, labelArrow: 'none', grid: true, ticks: 4, nice: true },
      domain: [0, (1.05 * longest) / size],
      transform: (seconds?: number) => (seconds ?? NaN) / size,
    },
    marks: [
      Plot.ruleY([0]),
      Plot.line(goals, { x: 'time', y: 'seconds', curve: 'step-after', ...dashed }),
      // Today's has only its last point on that line if no drill has run since it was set.
      Plot.dot(goals.slice(-1), {
        x: 'time',
        y: 'seconds',
        symbol: 'diamond',
        fill: 'currentColor',
      }),
      ...OUTCOMES.map(({ outcome, look }) =>
        Plot.dot(
          timed.filter((drill) => drill.outcome === outcome),
          { x: ({ endedAt }: DrillRecord) => at(endedAt), y: 'restoreSeconds', ...look },
        ),
      ),
    ],
  });
  const hasGoal = goals.some(({ seconds }) => seconds !== undefined);
  const caption = [
    'A dot is a drill that passed, a triangle an incomplete one, and a cross one that failed.',
    hasGoal
      ? "The dashed line is the objective, and the diamond is today's."
      : 'No objective was stated.',
  ];
  return { title, svg, caption };
}

export function figuresOf(database: DatabaseEvidence, now: string): Figure[] {
  const span = [at(database.from), at(now)] as const;
  return [timeline(database, span), restoreTimes(database, span)];
}
