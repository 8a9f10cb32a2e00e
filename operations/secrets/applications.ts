// A container reads its password as it starts, so it must start again when that has changed.
import type { Unit } from '../../charts/plans/rendering';
import { isKind, KINDS } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { valueAt } from '../../core/path';
import type { Deployment } from '../../upstream/kubernetes/objects';
import { type Live, type ObjectRef, ref } from '../kubernetes/api';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { annotationOf, passwordWriters, SECRET_ANNOTATIONS } from './annotations';
import { readSecret } from './findings';
import { secretsUsedBy } from './used-by';

export function applicationsIn(units: readonly Unit[]): ObjectRef[] {
  return units
    .filter(({ role }) => role === 'app')
    .flatMap(({ objects }) => objects.filter((object) => isKind(object, KINDS.deployment)))
    .map(({ metadata }) => ref(KINDS.deployment, metadata.name, metadata.namespace));
}

/**
 * A Secret that the user made has no annotation of ours, so the time of its last edit is used. A
 * digest would reveal something of the password to whoever can read pods.
 */
function versionOf(secret: Live, application: Live): string | undefined {
  const annotation = annotationOf(secret, 'password');
  if (annotation || secret.metadata.labels?.[LABELS.generated] !== undefined) return annotation;
  const times = passwordWriters(secret).flatMap(({ time }) => time ?? []);
  const created = application.metadata.creationTimestamp ?? '';
  return times
    .filter((time) => time > created)
    .sort()
    .at(-1);
}

async function outdated(
  session: Session,
  application: ObjectRef,
): Promise<{ live: Live; annotation: string } | undefined> {
  const live = await session.api.get<Deployment>(application);
  if (!live) return undefined;
  const { template } = live.spec;
  const uses = secretsUsedBy(template.spec, live.metadata.namespace ?? '');
  const secrets = await Promise.all(uses.map((use) => readSecret(session, use)));
  const annotation = secrets.flatMap((secret) => (secret && versionOf(secret, live)) ?? []).join();
  const started = valueAt(template, ['metadata', 'annotations', SECRET_ANNOTATIONS.password]);
  return annotation && annotation !== started ? { live, annotation } : undefined;
}

export async function holdsOldPassword(session: Session, application: ObjectRef): Promise<boolean> {
  return (await retrying(session, () => outdated(session, application))) !== undefined;
}

export function restartForPassword(session: Session, application: ObjectRef): Promise<void> {
  return retrying(session, async () => {
    const found = await outdated(session, application);
    if (!found) return;
    const metadata = { annotations: { [SECRET_ANNOTATIONS.password]: found.annotation } };
    await session.api.patch(found.live, { spec: { template: { metadata } } });
    const { namespace, name } = application.metadata;
    session.progress(`restarting Deployment ${namespace}/${name}, whose password has changed`);
  });
}
