import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { holdsData } from '../../charts/units/protection';
import { CONSENTS_ANNOTATION } from '../../constructs/policies/backup-guard';
import { isKind, KINDS } from '../../core/manifest';
import { BLOCKING, type Change } from '../change';
import { inSpec } from '../edit';
import { fieldsOf, inputAt, overlap } from './fields';
import { type PlannedChange, UNKNOWN, type Verdict } from './plan';

const labels = z.record(z.string(), z.string()).catch({});

/** Most edits below these roll pods. Drift is judged by where it is, and so errs on that side. */
const ROLLS_PODS = inSpec(`
  template imageName imageCatalogRef resources postgresql affinity env plugins probes version`);

function deletesData({ type, kind, name, before }: PlannedChange): boolean {
  const object = {
    apiVersion: type.split(':')[1]?.replace(/^core\//, '') ?? '',
    kind,
    metadata: { name, labels: labels.parse(inputAt(before, 'metadata.labels')) },
  };
  return holdsData(object) || isKind(object, KINDS.crd);
}

function removal(planned: PlannedChange, reported: readonly Change[]): Verdict | undefined {
  const deleting = planned.operation === 'delete';
  const isReported = deleting && reported.some(({ action }) => action === 'remove');
  if (planned.retained && deleting) {
    const message = 'Pulumi will stop managing it, and leave it in the cluster.';
    return isReported ? undefined : { risk: 'safe', message };
  }
  const what = deleting ? 'delete it' : 'delete it and create it again';
  const fields = fieldsOf(planned);
  if (deletesData(planned)) {
    if (isReported || reported.some(({ risk }) => BLOCKING.includes(risk))) return undefined;
    return {
      risk: 'data-loss',
      message: `Pulumi will ${what}, and the data that depends on it goes too.`,
      advice: 'Make the environment file describe it as it is deployed, or rebase this branch.',
      fields,
    };
  }
  if (isReported || reported.some(({ risk }) => risk === 'refused')) return undefined;
  const serves = ['Deployment', 'StatefulSet', 'Pooler', 'Service'].includes(planned.kind);
  const drift = reported.length === 0 ? ' No change to the files explains that.' : '';
  const message = `Pulumi will ${what}.${drift} ${serves ? 'Its clients are cut off.' : UNKNOWN}`;
  return { risk: serves ? 'downtime' : 'not-assessed', message, fields };
}

function drift(planned: PlannedChange, reported: readonly Change[]): Verdict | undefined {
  const explained = reported.flatMap(({ fields }) => fields.map(({ path }) => path));
  const changed = planned.paths.filter((path) => !path.includes(CONSENTS_ANNOTATION));
  if (changed.length === 0 && planned.paths.length > 0) return undefined;
  const paths = changed.filter(
    (path) =>
      !explained.some((known) => overlap(known, path)) ||
      !isDeepStrictEqual(inputAt(planned.deployed, path), inputAt(planned.before, path)),
  );
  // An object that the diff adds or reduces to a line has no fields to match.
  if (reported.length > 0 && (paths.length === 0 || explained.length === 0)) return undefined;
  const rolls = paths.some((path) => ROLLS_PODS.some((known) => overlap(known, path)));
  return {
    risk: rolls ? 'restart' : 'not-assessed',
    message:
      'Drift: it differs from the files in a way that this change does not explain. ' +
      `Pulumi will overwrite that${rolls ? ', which can restart its pods' : ''}.`,
    advice: 'If the cluster is right, put it into the environment file before the next up.',
    fields: fieldsOf(planned, paths),
  };
}

/** The file diff knows an upstream bundle only by its address, and so none of its objects. */
function comesWithBundle(planned: PlannedChange, known: readonly Change[]): boolean {
  const names = Object.keys(labels.parse(inputAt(planned.after, 'metadata.labels')));
  return (
    known.some(({ object }) => object.startsWith('Bundle ')) &&
    !names.some((label) => label.startsWith('keelson.dev/')) &&
    isDeepStrictEqual(planned.deployed, planned.before)
  );
}

/** `known` is what the file diff says of this environment. */
export function judgeKubernetes(
  planned: PlannedChange,
  known: readonly Change[],
): Verdict | undefined {
  const reported = known.filter(({ object }) => object === planned.object);
  const { operation } = planned;
  if (operation === 'delete' || operation === 'replace') return removal(planned, reported);
  if (reported.length === 0 && comesWithBundle(planned, known)) {
    return { risk: 'safe', message: `Pulumi will ${operation} it along with the changed bundle.` };
  }
  if (operation === 'update') return drift(planned, reported);
  // A switch changes the database, and does so by creating a Cluster.
  if (reported.some(({ action, risk }) => action === 'add' || risk === 'restore')) return undefined;
  return { risk: 'safe', message: 'Drift: it is not deployed, and Pulumi will create it.' };
}
