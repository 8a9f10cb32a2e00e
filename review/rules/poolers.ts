// What PgBouncer takes from its Pooler without new pods.
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { fieldsAt, listAt, pathTo, textAt, valueAt } from '../../core/path';
import type { FieldChange } from '../change';
import type { Comparison } from '../comparison';
import { type Edit, inWords, type Verdict } from '../edit';
import { hbaVerdicts, rulesOf } from './hba';
import { type Judgement, parameterVerdict } from './pooler-parameters';

const PARAMETERS = 'spec.pgbouncer.parameters';
const HBA = 'spec.pgbouncer.pg_hba';

/** The operator's, after the user's. */
const LAST_LINES = ['host all all 0.0.0.0/0 md5', 'host all all ::/0 md5'];
/** PgBouncer's dialect is nearest to that of PostgreSQL 15, which has no regular expressions. */
const DIALECT = 15;

const bySession = (pooler?: Manifest): boolean =>
  textAt(pooler, 'spec.pgbouncer.poolMode') !== 'transaction';

type Explained = readonly [path: string, verdict: Judgement];

function pausing(pooler: Manifest): Verdict {
  return valueAt(pooler, 'spec.pgbouncer.paused') === true
    ? {
        risk: 'disruption',
        message: 'PgBouncer is paused: every query through it waits until you resume it.',
      }
    : { risk: 'safe', message: 'PgBouncer is not paused, and passes queries on.' };
}

function pooling(before: Manifest, after: Manifest): Verdict {
  if (bySession(before) === bySession(after)) {
    return { risk: 'safe', message: 'The pool mode stays as it is.' };
  }
  const message = bySession(after)
    ? 'Each client keeps a server connection until it disconnects, so clients beyond the ' +
      "pool's size wait, and then fail."
    : 'Each transaction may get another server connection, which breaks clients that rely on ' +
      'SET, LISTEN, advisory locks or temporary tables.';
  return { risk: 'disruption', message };
}

function targeting(before: Manifest, after: Manifest): Verdict | undefined {
  const [was, is] = [before, after].map((pooler) => textAt(pooler, 'spec.type') ?? 'rw');
  const message = 'PgBouncer now leads to standbys, so clients that write through it fail.';
  return was === 'rw' && is !== 'rw' ? { risk: 'disruption', message } : undefined;
}

/** The dialects differ in detail, so a change that shows no harm is still not known to be safe. */
function loginVerdicts(before: Manifest | undefined, after: Manifest): Verdict[] {
  const lines = [before, after].map((pooler) => listAt(pooler, HBA).map(String));
  if (lines[0]?.join('\n') === lines[1]?.join('\n')) return [];
  const [was, is] = lines.map((own) => rulesOf([...own, '', ...LAST_LINES], DIALECT));
  if (!was || !is) return [];
  return hbaVerdicts({
    before: was,
    after: is,
    fixed: 0,
    major: DIALECT,
    storesMd5: false,
    title: `Pooler ${after.metadata.name}`,
    isInUse: () => true,
  });
}

function reviewPooler(edit: Edit, before: Manifest | undefined): void {
  const { object: after } = edit;
  const sides = [fieldsAt(before, PARAMETERS), fieldsAt(after, PARAMETERS)] as const;
  const names = Object.keys({ ...sides[0], ...sides[1] });
  const changed = (path: string): boolean => valueAt(before, path) !== valueAt(after, path);
  const ofParameters = names.map((name): Explained => {
    return [pathTo(PARAMETERS, name), parameterVerdict(name, sides, bySession(after))];
  });
  const explained: Explained[] = [
    ['spec.pgbouncer.paused', pausing(after)],
    ['spec.pgbouncer.poolMode', before && pooling(before, after)],
    ['spec.type', before && targeting(before, after)],
    ...ofParameters,
  ];
  const harmless: FieldChange[] = [];
  for (const [path, verdict] of [
    ...explained.filter(([path]) => changed(path)),
    ...loginVerdicts(before, after).map((verdict): Explained => [HBA, verdict]),
  ]) {
    // A new Pooler has no clients to cut off, and one that follows a switch has new pods anyway.
    const counts = before ? ['exposure', 'disruption'] : ['exposure'];
    if (verdict === 'harmless') {
      harmless.push(...edit.take(path));
    } else if (verdict && (edit.before || counts.includes(verdict.risk))) {
      edit.report(verdict, edit.take(path));
    }
  }
  if (harmless.length === 0) return;
  const reloaded = inWords(harmless.map(({ path }) => path.slice(PARAMETERS.length + 1)));
  const message = `PgBouncer reloads ${reloaded}, and cuts no client off.`;
  edit.report({ risk: 'safe', message }, harmless);
}

const keyOf = (pooler: Manifest): unknown =>
  fieldsAt(pooler, 'spec.template.metadata.labels')[LABELS.pooler];

export function reviewPoolers(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.pooler)) {
    if (!edit.after || (edit.before && edit.unexplained.length === 0)) continue;
    // A switch renames a database's Poolers.
    const replaced = comparison
      .partsOf(edit.title, KINDS.pooler)
      .find(({ after, object }) => !after && keyOf(object) === keyOf(edit.object));
    reviewPooler(edit, edit.before ?? replaced?.before);
  }
}
