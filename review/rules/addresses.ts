// What clients connect to: Services, poolers, the server's certificate and connection Secrets.
import { isSame } from '../../core/diff';
import { KINDS, type Manifest } from '../../core/manifest';
import { LABELS, stableNames } from '../../core/names';
import { fieldsAt, listAt, pathTo, textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import { type Edit, inWords, type Verdict } from '../edit';
import { addressLost } from './reach';

function reviewRoute(edit: Edit): void {
  const { object, before, title } = edit;
  const isForReading =
    object.metadata.name === stableNames.readService(dataOwnerOf(object)?.name ?? '');
  const instances = [LABELS.instanceRole, LABELS.podRole].map((key) =>
    pathTo('spec.selector', key),
  );
  if (isForReading) {
    const to = textAt(object, ['spec', 'selector', LABELS.instanceRole])
      ? 'replicas'
      : 'one instance';
    edit.explain(instances, () => ({
      risk: 'safe',
      message: `It leads to the ${to} of ${title}.`,
    }));
  }
  edit.explain(['spec.selector'], () => ({
    risk: 'disruption',
    message:
      'It leads to other pods. Its clients fail if those do not serve them, or take no writes.',
  }));
  const ports = (side?: Manifest): unknown[] =>
    listAt(side, 'spec.ports').map((port) => valueAt(port, 'port'));
  const closed = ports(before).filter((port) => !ports(object).includes(port));
  if (closed.length === 0) return;
  const message = `It no longer listens on port ${inWords(closed.map(String))}, which cuts off the clients that use it.`;
  edit.report({ risk: 'disruption', message }, edit.take('spec.ports'));
}

function reviewService(comparison: Comparison, edit: Edit): void {
  if (edit.after) {
    if (edit.before) reviewRoute(edit);
  } else if (edit.unexplained.length > 0 && !comparison.isRemoved(edit.title)) {
    const message = `The Service ${edit.object.metadata.name} is removed, which cuts off every client that uses it.${addressLost(edit.before)}`;
    edit.reportWhole({ risk: 'disruption', message, advice: 'Move its clients first.' });
  }
}

function reviewPooler({ causes }: Comparison, edit: Edit): void {
  if (edit.action === 'remove' && !causes.has(edit.title)) {
    const message = "The pooler's pods stop, which ends every connection through them.";
    edit.reportWhole({ risk: 'disruption', message });
  }
}

const NAMES = 'spec.certificates.serverAltDNSNames';

/** The names of a Service that goes are no loss of their own. */
function reviewNames(comparison: Comparison, edit: Edit, path: string): void {
  const kept = listAt(edit.after, path);
  const lost = listAt(edit.before, path)
    .map(String)
    .filter((name) => !kept.includes(name))
    .filter((name) => {
      const [service = '', namespace = edit.object.metadata.namespace] = name.split('.');
      return comparison.find(KINDS.service, namespace, service)?.action !== 'remove';
    });
  edit.explain([path], () =>
    lost.length > 0
      ? {
          risk: 'disruption',
          message: `The certificate no longer holds ${inWords(lost.slice(0, 3))}. Clients that verify such a name are refused.`,
        }
      : {
          risk: 'safe',
          message: 'The certificate is issued again, and holds every name that still leads here.',
        },
  );
}

function otherIssuer({ title }: Edit): Verdict {
  const message = `The ${title || 'server'} gets another certificate or CA. Clients that verify it are refused until they trust the new one.`;
  return { risk: 'disruption', message };
}

function reviewCertificates(comparison: Comparison, edit: Edit): void {
  const issuers = (side?: Manifest): unknown => ({
    ...fieldsAt(side, 'spec.certificates'),
    serverAltDNSNames: [],
  });
  if (isSame(issuers(edit.before), issuers(edit.after)))
    return reviewNames(comparison, edit, NAMES);
  edit.explain(['spec.certificates'], () => otherIssuer(edit));
}

/** That ConfigMap has a sentence for each connection, since Secrets are never rendered. */
function reviewConnections(comparison: Comparison, edit: Edit): void {
  const { name } = dataOwnerOf(edit.object) ?? {};
  const isList = name && edit.object.metadata.name === stableNames.connections(name);
  if (!isList || comparison.isRemoved(edit.title)) return;
  const [was = [], is = []] = [edit.before, edit.after].map((side) =>
    Object.values(fieldsAt(side, 'data')),
  );
  const [lost, gained] = [
    was.filter((one) => !is.includes(one)),
    is.filter((one) => !was.includes(one)),
  ];
  if (lost.length + gained.length === 0) return;
  const fields = edit.action === 'change' ? edit.take('data') : edit.takeRest();
  edit.report(
    lost.length > 0
      ? {
          risk: 'disruption',
          message: `A connection is removed or changed, so the pods that use it can lose their database. Until now, the Secret ${lost.join('; ')}.`,
        }
      : { risk: 'safe', message: `The Secret ${gained.join('; ')}.` },
    fields,
  );
}

export function reviewAddresses(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.service)) reviewService(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.pooler)) reviewPooler(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.cluster, 'change'))
    reviewCertificates(comparison, edit);
  for (const edit of comparison.ofKind(KINDS.certificate, 'change')) {
    reviewNames(comparison, edit, 'spec.dnsNames');
    edit.explain(['spec.issuerRef'], () => otherIssuer(edit));
  }
  for (const edit of comparison.ofKind(KINDS.configMap)) reviewConnections(comparison, edit);
}
