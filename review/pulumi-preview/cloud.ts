import { stableNames } from '../../core/names';
import type { Change } from '../change';
import { fieldsOf, inputAt } from './fields';
import { type Operation, type PlannedChange, UNKNOWN, type Verdict } from './plan';

const HOLDS_DATA = /^(Bucket|BucketV2|CryptoKey|CryptoKeyVersion|KeyRing|Key|Disk|Volume)$/;
const GIVES_ACCESS =
  /IAM(Member|Binding|Policy)$|^(Account|Role|RolePolicy(Attachment)?|BucketPolicy|PodIdentityAssociation)$/i;
const MOVES_ACCESS = /destinationPath|Credentials|annotations/;

const VERSIONING = 'versioningConfiguration.status';

const VERBS: Readonly<Record<Operation, string>> = {
  create: 'create it',
  update: 'update it in place',
  replace: 'delete it and create it again',
  delete: 'delete it',
};

/** An account and its grants are named after the `namespace/name` that they serve. */
function followsTheFiles({ name }: PlannedChange, known: readonly Change[]): boolean {
  const subject = name.split('/').slice(0, 2).join('/');
  const users = [
    `ServiceAccount ${subject}`,
    `ObjectStore ${subject}`,
    `ObjectStore ${stableNames.sourceStore(subject)}`,
  ];
  return known.some(
    ({ object, action, fields }) =>
      users.includes(object) &&
      (action === 'remove' || fields.some(({ path }) => MOVES_ACCESS.test(path))),
  );
}

/** Deleting the resource suspends versioning too. */
function stopsVersioning({ kind, operation, before, after }: PlannedChange): boolean {
  if (!/^BucketVersioning(V2)?$/.test(kind) || operation === 'create') return false;
  const [was, becomes] = [before, after].map((inputs) => inputAt(inputs, VERSIONING));
  return operation !== 'update' || (was === 'Enabled' && becomes !== was);
}

/** Whatever is neither a Kubernetes object nor one of our steps. */
export function judgeCloud(planned: PlannedChange, known: readonly Change[]): Verdict {
  const { operation, kind, retained } = planned;
  const will = `Pulumi will ${VERBS[operation]}`;
  const fields = fieldsOf(planned);
  const deletes = operation === 'delete' || operation === 'replace';
  if (retained && operation === 'delete') {
    return { risk: 'safe', message: 'Pulumi will stop managing it, and leave it where it is.' };
  }
  if (deletes && HOLDS_DATA.test(kind)) {
    return {
      risk: 'data-loss',
      message: `${will}. All that it holds or encrypts is lost, backups included.`,
      advice:
        'Keep its name and location. To stop managing it and keep the data, ' +
        'take it out of the stack with "pulumi state delete" first.',
      fields,
    };
  }
  if (stopsVersioning(planned)) {
    return {
      risk: 'data-loss',
      message: `${will}. Without versioning, a backup that is deleted or overwritten is lost for good.`,
      advice:
        'Leave it enabled. To stop managing it, take it out of the stack with "pulumi state delete" first.',
      fields,
    };
  }
  if (deletes && GIVES_ACCESS.test(kind) && !followsTheFiles(planned, known)) {
    return {
      risk: 'data-loss',
      message: `${will}. Without this access, backups and WAL archiving can stop unnoticed.`,
      advice: 'Grant the same access another way first, and then check that a backup succeeds.',
      fields,
    };
  }
  if (inputAt(planned.after, VERSIONING) === 'Enabled') {
    return {
      risk: 'safe',
      message: `${will}, so that what is deleted can be brought back.`,
      fields,
    };
  }
  if (operation === 'create') {
    return { risk: 'safe', message: `${will}, which leaves what exists as it is.`, fields };
  }
  if (deletes && GIVES_ACCESS.test(kind)) {
    return {
      risk: 'safe',
      message: `${will}, as the access that it gave has moved or gone.`,
      fields,
    };
  }
  return { risk: 'not-assessed', message: `${will}. ${UNKNOWN}`, fields };
}
