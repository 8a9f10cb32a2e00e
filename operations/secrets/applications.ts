// A container reads its password as it starts, so it must start again when that has changed.
import type { Unit } from '../../charts/plans/rendering';
import { isKind, KINDS } from '../../core/kinds';
import { LABELS } from '../../core/names';
import { valueAt } from '../../core/path';
import { type Live, type ObjectRef, ref } from '../kubernetes/api';
import type { Deployment } from '../kubernetes/workloads';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { markOf, MARKS, passwordWriters } from './annotations';
import { readSecret } from './secrets';
import { secretsUsedBy } from './used-by';

export function applicationsIn(units: readonly Unit[]): ObjectRef[] {
  return units
    .filter(({ role }) => role === 'app')
    .flatMap(({ objects }) => objects.filter((object) => isKind(object, KINDS.deployment)))
    .map(({ metadata }) => ref(KINDS.deployment, metadata.name, metadata.namespace));
}

/**
 * A Secret of the user's bears no mark of ours, so the time of its last edit stands in. A digest
 * would show something of the password to whoever can read pods.
 */
function versionOf(secret: Live, application: Live): string | undefined {
  const mark = markOf(secret, 'password');
  if (mark || secret.metadata.labels?.[LABELS.generated] !== undefined) return mark;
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
): Promise<{ live: Live; mark: string } | undefined> {
  const live = await session.api.get<Deployment>(application);
  if (!live) return undefined;
  const { template } = live.spec;
  const uses = secretsUsedBy(template.spec, live.metadata.namespace ?? '');
  const secrets = await Promise.all(uses.map((use) => readSecret(session, use)));
  const mark = secrets.flatMap((secret) => (secret && versionOf(secret, live)) ?? []).join();
  const started = valueAt(template, ['metadata', 'annotations', MARKS.password]);
  return mark && mark !== started ? { live, mark } : undefined;
}

export async function holdsOldPassword(session: Session, application: ObjectRef): Promise<boolean> {
  return (await retrying(session, () => outdated(session, application))) !== undefined;
}

export function restartForPassword(session: Session, application: ObjectRef): Promise<void> {
  return retrying(session, async () => {
    const found = await outdated(session, application);
    if (!found) return;
    const metadata = { annotations: { [MARKS.password]: found.mark } };
    await session.api.patch(found.live, { spec: { template: { metadata } } });
    const { namespace, name } = application.metadata;
    session.progress(`restarting Deployment ${namespace}/${name}, whose password has changed`);
  });
}
