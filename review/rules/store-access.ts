// How a database reaches its store, and what it writes there.
import { KINDS } from '../../core/manifest';
import { textAt, listAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { annotationPath, type Edit, inSpec, type Verdict } from '../edit';

const CREDENTIALS = inSpec(`
  configuration.s3Credentials configuration.googleCredentials configuration.azureCredentials`);
const TRANSFER = inSpec(`
  configuration.wal.compression configuration.wal.maxParallel configuration.data.compression
  configuration.data.jobs`);
const WAL_ARGUMENTS = 'spec.configuration.wal.archiveAdditionalCommandArgs';
const CLOUD_IDENTITY = [
  'eks.amazonaws.com/role-arn',
  'iam.gke.io/gcp-service-account',
  'azure.workload.identity/client-id',
].map(annotationPath);

function otherLogin({ title }: Edit, how: string): Verdict {
  const subject = title ? `The ${title}` : 'It';
  return title.startsWith('database')
    ? {
        risk: 'durability',
        message: `${subject} reaches its store ${how}. If that is refused, archiving stops and WAL fills the volume.`,
        advice: 'Check the access first. Afterwards, take a backup to prove it.',
      }
    : {
        risk: 'disruption',
        message: `${subject} reaches its store ${how}. If that is refused, its work fails.`,
      };
}

function reviewStore(edit: Edit): void {
  edit.explain(CREDENTIALS, () => otherLogin(edit, 'with other credentials, or in another region'));
  // Any other argument could do anything.
  const onlyLevel = [edit.before, edit.after].every((side) =>
    listAt(side, WAL_ARGUMENTS).every((it) => /^--compression-level=\d$/.test(String(it))),
  );
  edit.explain([...TRANSFER, ...(onlyLevel ? [WAL_ARGUMENTS] : [])], () => ({
    risk: 'safe',
    message: 'New files are compressed or sent in another way. Those in the store stay readable.',
  }));
  // A shorter one was taken already, unless nothing writes to this store.
  edit.explain(['spec.retentionPolicy'], () => ({
    risk: 'safe',
    message: 'No backup is deleted sooner than before.',
  }));
  for (const [part, noun] of [
    ['wal', 'WAL files'],
    ['data', 'base backups'],
  ] as const) {
    const path = `spec.configuration.${part}.encryption`;
    if (textAt(edit.after, path)) continue;
    edit.explain([path], () => ({
      risk: 'exposure',
      message: `The store is no longer asked to encrypt new ${noun}.`,
    }));
  }
}

export function reviewStoreAccess(comparison: Comparison): void {
  comparison.ofKind(KINDS.objectStore, 'change').forEach(reviewStore);
  for (const edit of comparison.ofKind(KINDS.serviceAccount, 'change')) {
    edit.explain(CLOUD_IDENTITY, () =>
      otherLogin(edit, 'as another cloud identity, but only from the next restart of each pod'),
    );
  }
}
