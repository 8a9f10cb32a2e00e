import type { Labels } from '../../core/manifest';
import { LABEL_VALUE, shortHash, WORKLIST_LABELS } from '../../core/names';
import type { Entry } from './entry';

/** The name of every entry's objects. Each entry has its own namespace. */
export const WORKLIST_REPLICA = 'canopy-replica';

export const INTENT_LABEL = 'pgro.bes.au/intent';

type Named = Pick<Entry, 'replica_id' | 'server_id' | 'name'>;

function slug(text: string, most: number): string {
  const words = text.match(/[A-Za-z0-9]+/g) ?? ['replica'];
  return words.join('-').toLowerCase().slice(0, most).replace(/-$/, '');
}

function identityHash({ replica_id, server_id }: Named): string {
  return shortHash(Buffer.from(`${replica_id}${server_id}`.replaceAll('-', ''), 'hex'));
}

/** The name that pgro would give it. */
export function namespaceOf(entry: Named): string {
  return `${slug(entry.name, 50)}-${identityHash(entry)}`;
}

/** Always with the hash, since a name that is unique today may not be after the next refresh. */
export function hostNameOf(entry: Named): string {
  const unaccented = entry.name.normalize('NFKD').replace(/\p{M}/gu, '');
  return `${slug(unaccented, 40)}-${identityHash(entry)}`;
}

function labelValue(text: string): string {
  return LABEL_VALUE.test(text) ? text : `${slug(text, 54)}-${shortHash(text)}`;
}

export function namespaceLabelsOf(environment: string, entry: Entry): Labels {
  return {
    [WORKLIST_LABELS.owner]: environment,
    [WORKLIST_LABELS.replica]: entry.replica_id,
    [WORKLIST_LABELS.server]: entry.server_id,
    'pgro.bes.au/declaration-id': entry.replica_id,
    'pgro.bes.au/group': entry.group_id,
    'pgro.bes.au/server': entry.server_id,
    'pgro.bes.au/type': labelValue(entry.type),
    [INTENT_LABEL]: entry.intent,
  };
}
