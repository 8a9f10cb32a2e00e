// Who can reach a Service from outside the cluster.
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { fieldsAt, listAt, textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import type { Edit } from '../edit';

/** The narrowest first. */
const REACH = [
  'the pods of the cluster',
  'anyone who can reach a node',
  'anyone in the network of its internal load balancer',
  'anyone who can reach its address, which may be the internet',
];

/** As the clouds' annotations spell it. */
const INTERNAL = /(scheme|type)=internal$|(internal|disable-public-network)=(true|0\.0\.0\.0\/0)$/i;

function reachOf(service: unknown): number {
  const type = textAt(service, 'spec.type');
  if (listAt(service, 'spec.externalIPs').length > 0) return 3;
  if (type !== 'LoadBalancer') return Number(type === 'NodePort');
  const annotations = Object.entries(fieldsAt(service, 'metadata.annotations'));
  return annotations.some((pair) => INTERNAL.test(pair.join('='))) ? 2 : 3;
}

export const addressLost = (service: unknown): string =>
  reachOf(service) > 1 ? " Its load balancer's address is given back." : '';

/** The operator makes Services from a Pooler's and a Cluster's templates. */
function servicesOf(object?: Manifest): unknown[] {
  if (!object || isKind(object, KINDS.service)) return [object];
  const more = listAt(object, 'spec.managed.services.additional');
  return [object.spec, ...more].map((holder) => valueAt(holder, 'serviceTemplate'));
}

const FIELDS = ['spec.type', 'spec.externalIPs', 'metadata.annotations'];
const TEMPLATES = ['spec.serviceTemplate', 'spec.managed.services.additional'];

function reviewOne(edit: Edit): void {
  const { before, after, object, title } = edit;
  const [was = 0, is = 0] = [before, after].map((side) =>
    Math.max(...servicesOf(side).map(reachOf)),
  );
  if (!after || was === is) return;
  const isService = isKind(object, KINDS.service);
  const service = isService ? `The Service ${object.metadata.name}` : 'A Service';
  const subject = title ? `${service} of ${title}` : service;
  const fields =
    isService && !before ? edit.takeRest() : edit.take(...(isService ? FIELDS : TEMPLATES));
  edit.report(
    is > was
      ? {
          risk: 'exposure',
          message: `${subject} is open from outside the cluster, to ${REACH[is]}.`,
          advice: 'Check that a firewall or a list of source ranges limits who reaches it.',
        }
      : {
          risk: 'disruption',
          message: `${subject} is open only to ${REACH[is]}, which cuts off its other clients.${servicesOf(before).map(addressLost).find(Boolean) ?? ''}`,
        },
    fields,
  );
}

export function reviewReach(comparison: Comparison): void {
  for (const type of [KINDS.service, KINDS.cluster]) comparison.ofKind(type).forEach(reviewOne);
  // A switch renames a Pooler, so one that comes as another goes opens nothing that was closed.
  for (const edit of comparison.ofKind(KINDS.pooler)) {
    const earlier = comparison.partsOf(edit.title, KINDS.pooler).filter(({ after }) => !after);
    const reach = ({ object }: Edit): number => reachOf(valueAt(object, 'spec.serviceTemplate'));
    if (edit.before ?? !earlier.some((one) => reach(one) >= reach(edit))) reviewOne(edit);
  }
}
