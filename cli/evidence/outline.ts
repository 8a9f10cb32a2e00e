// The whole report: the summary, a section for each database, and how to read them.
import { plural } from '../../core/problem';
import { duration } from '../../core/time';
import { lacksDrills } from '../../operations/evidence/assess';
import { type DatabaseEvidence, type Evidence, FINDINGS } from '../../operations/evidence/format';
import { anchorOf, type Block, type Cell, given, type Line, lines, type Section } from './blocks';
import { databaseSection } from './database';
import { against, FINDING_WORDS, secondsOf, titleOfSection, UNKNOWN, UNREAD } from './words';

const HOW_TO_READ = [
  'A drill restores a backup into a temporary copy, and checks that copy. It has passed only if every check ran and passed.',
  'In an incomplete drill no check failed, but at least one was not possible. It does not show that the data is sound.',
  'The recovery point is the longest that a commit waited to reach the store since the drill before.',
  "The restore time runs from creating the copy until it is ready. It leaves out noticing a loss, deciding, and moving clients. The summary has the last drill of the latest data, and today's objectives.",
  'The recoverable window is what the store lists today, so it lacks the backups that retention has removed. Only a drill reads those files.',
  'Keelson wrote the records, and whoever may write to the store can change them. This report is evidence of what was tested, and says nothing of what was not.',
];

function drillCounts(database: DatabaseEvidence): Cell {
  const counts = (['failed', 'incomplete', 'passed'] as const).flatMap((outcome) => {
    const { length } = database.drills.filter((drill) => drill.outcome === outcome);
    return length > 0 ? [[`${length} ${outcome}`]] : [];
  });
  if (lacksDrills(database)) return lines([UNKNOWN], counts.length > 0 && ['at least'], ...counts);
  return counts.length > 0 ? counts : [['none']];
}

function withoutDrill({ allowance, periodsWithoutDrill }: DatabaseEvidence, now: string): Cell {
  if (!allowance) return [];
  if (!periodsWithoutDrill) return [[UNKNOWN]];
  const lengths = periodsWithoutDrill.map((stretch) => secondsOf(stretch, now));
  if (lengths.length === 0) return [['none']];
  return [[`${lengths.length}, up to ${duration(Math.max(...lengths))}`]];
}

function summaryRow(database: DatabaseEvidence, now: string): Cell[] {
  const { name, kind, findings, lastDrill, lastTimedDrill: timed, objectives } = database;
  return [
    [
      given<Line[number]>(
        { link: anchorOf(titleOfSection(database)), text: name },
        kind === 'etcd' && '(etcd)',
      ),
    ],
    findings.map((finding) => [FINDING_WORDS[finding]]),
    lines(lastDrill && [{ time: lastDrill.endedAt }]),
    drillCounts(database),
    withoutDrill(database, now),
    timed ? against(timed.restoreSeconds, objectives?.recoveryTime) : [],
    timed ? against(timed.recoveryPointSeconds, objectives?.recoveryPoint) : [],
  ];
}

function summary({ databases, unread, until }: Evidence): Block[] {
  const tally = FINDINGS.flatMap((finding) => {
    const { length } = databases.filter(({ findings }) => findings[0] === finding);
    const { tone, text } = FINDING_WORDS[finding];
    return length > 0 ? [{ tone, text: `${text}: ${length}` }] : [];
  });
  const head = [
    ...['Name', 'Findings', 'Last drill', 'Drills', 'Periods without a drill'],
    ...['Restore time', 'Recovery point'],
  ];
  return given<Block>(
    ...unread.map(({ why }): Block => ({ paragraph: [UNREAD, why] })),
    databases.length !== 1 && {
      paragraph: [`${plural(databases.length, 'database')}, each counted by its worst finding.`],
    },
    databases.length > 1 && { paragraph: tally },
    databases.length > 0 && { head, rows: databases.map((each) => summaryRow(each, until)) },
  );
}

export interface Outline {
  readonly title: string;
  readonly lead: Line;
  readonly sections: readonly Section[];
}

export function outlineOf(evidence: Evidence): Outline {
  const { environment, since, until, keelson, databases } = evidence;
  return {
    title: `Evidence of restores in ${environment}`,
    lead: ['From', { time: since }, 'to', { time: until }, `UTC. Made by Keelson ${keelson}.`],
    sections: [
      { title: 'Summary', blocks: summary(evidence) },
      { title: 'How to read this', blocks: [{ list: HOW_TO_READ.map((text) => [text]) }] },
      ...databases.map((database) => databaseSection(database, until)),
    ],
  };
}
