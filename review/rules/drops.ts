import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { listAt, textAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { type DataOwner, dataOwnerOf, ownerStoredIn } from '../data-owners';
import { annotationPath, type Edit, inWords } from '../edit';

export function persistentSchemasOf(object: Manifest | undefined): string[] {
  const noted = object?.metadata.annotations?.[ANNOTATIONS.persistentSchemas];
  if (noted === undefined) return listAt(object, 'spec.persistentSchemas').map(String);
  try {
    return [JSON.parse(noted) as unknown].flat().map(String);
  } catch {
    return [noted];
  }
}

const SCHEMAS = ['spec.persistentSchemas', annotationPath(ANNOTATIONS.persistentSchemas)];

function reviewSchemas(comparison: Comparison, edit: Edit, { title }: DataOwner): void {
  const [was, is] = comparison.factsAbout(title);
  const discarded = is?.discardSchemas ?? [];
  const onPgro = isKind(edit.object, KINDS.physicalReplica);
  const kept = new Set(persistentSchemasOf(edit.after));
  const newlyDiscarded = discarded.filter((schema) => was && !was.discardSchemas?.includes(schema));
  for (const schema of new Set([...persistentSchemasOf(edit.before), ...newlyDiscarded])) {
    if (kept.has(schema)) continue;
    const answer = onPgro
      ? { consent: `drop schema ${schema} of ${title}` }
      : discarded.includes(schema)
        ? { accepted: true }
        : { advice: 'Refreshes are held until it is persistent again, or in "discardSchemas".' };
    const message =
      `The schema ${schema} of ${title} is no longer persistent: a refresh loses it, and ` +
      'no dump keeps it.';
    edit.report({ risk: 'data-loss', message, ...answer }, edit.take(...SCHEMAS));
  }
  edit.explain(SCHEMAS, () => ({
    risk: 'safe',
    message: `Each refresh of ${title} keeps ${inWords([...kept])}.`,
  }));
}

const isAbsent = (item: unknown): boolean => textAt(item, 'ensure') === 'absent';

function reviewLogicalDatabase(comparison: Comparison, edit: Edit): void {
  const { object, before, after } = edit;
  const owner = dataOwnerOf(object);
  const place = owner?.id ?? `${object.metadata.namespace}/${textAt(object, 'spec.cluster.name')}`;
  const name = textAt(object, 'spec.name');
  const drop = (what: string, path: string, advice: string): void => {
    const message = `The ${what} in ${place} is dropped, with all that it holds.`;
    const consent = `drop ${what} in ${place}`;
    const fields = edit.action === 'change' ? edit.take(path) : edit.takeRest();
    edit.report({ risk: 'data-loss', message, advice, consent }, fields);
  };
  const LEAVE = 'To stop managing it and keep the data, leave it out instead of making it absent.';

  if (!after) {
    const goesAnyway = comparison.isRemoved(edit.title);
    if (textAt(before, 'spec.databaseReclaimPolicy') !== 'delete' || goesAnyway) return;
    return drop(`database ${name}`, 'spec', 'First apply "databaseReclaimPolicy: retain".');
  }
  if (isAbsent(after.spec) && !isAbsent(before?.spec))
    drop(`database ${name}`, 'spec.ensure', LEAVE);
  for (const noun of ['schema', 'extension']) {
    const absentIn = (side?: Manifest): (string | undefined)[] =>
      listAt(side, `spec.${noun}s`)
        .filter(isAbsent)
        .map((item) => textAt(item, 'name'));
    const already = new Set(absentIn(before));
    for (const item of absentIn(after).filter((item) => !already.has(item))) {
      drop(`${noun} ${item} of ${name}`, `spec.${noun}s[name=${item}]`, LEAVE);
    }
  }
}

/** What is lost inside a database or a replica that stays. */
export function reviewDrops(comparison: Comparison): void {
  for (const edit of comparison.edits) {
    if (isKind(edit.object, KINDS.database)) reviewLogicalDatabase(comparison, edit);
    const owner = edit.action === 'change' ? ownerStoredIn(edit.object) : undefined;
    if (owner?.noun === 'replica') reviewSchemas(comparison, edit, owner);
  }
}
