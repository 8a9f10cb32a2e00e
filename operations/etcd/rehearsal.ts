import { KINDS } from '../../core/manifest';
import { merge } from '../../core/merge';
import { hostNames, LABELS } from '../../core/names';
import type { EtcdClusterManifest } from '../../upstream/etcd/etcd-manifest';
import { type ObjectRef, ref } from '../kubernetes/api';
import { removeCluster } from '../restore-common/lifecycle';
import { asScratch, markOf, scratchName } from '../restore-common/marked-objects';
import { clientServices } from './clients';
import { recoverEtcd, restoredManifest } from './recover';
import type { EtcdRun, EtcdStep } from './run';
import { verifyEtcd } from './verify';

const DAY = 86_400_000;

function certificateRef(run: EtcdRun): ObjectRef {
  return ref(KINDS.secret, `${scratchName(run)}-tls`, run.plan.namespace);
}

/** The real certificates do not bear the scratch cluster's name, and authentication needs TLS. */
async function provideCertificate(run: EtcdRun): Promise<void> {
  const { session, plan } = run;
  const at = certificateRef(run);
  if (await session.api.get(at)) return;
  const name = scratchName(run);
  const now = session.clock.now().getTime();
  const { selfSigned } = await import('../secrets/certificates.js');
  const { certificate, key } = await selfSigned({
    // Not `root`, which etcd would let in without the password that is being rehearsed.
    commonName: name,
    use: 'both',
    hosts: [name, `*.${name}`, `${name}-client`]
      .flatMap((host) => hostNames(host, plan.namespace))
      .concat('localhost'),
    notBefore: new Date(now - DAY),
    notAfter: new Date(now + 30 * DAY),
  });
  const stringData = { 'tls.crt': certificate, 'tls.key': key, 'ca.crt': certificate };
  await session.api.create({
    ...at,
    metadata: { ...at.metadata, labels: { [LABELS.etcd]: plan.name } },
    stringData,
  });
}

/** One member that nothing protects, and that no client's Service selects. */
async function scratchManifest(run: EtcdRun): Promise<EtcdClusterManifest> {
  const cluster = restoredManifest(run);
  const selected = (await clientServices(run)).flatMap(({ spec }) =>
    Object.keys(spec.selector ?? {}),
  );
  const labels = Object.fromEntries(selected.map((key) => [key, null]));
  const secret = { name: certificateRef(run).metadata.name };
  const client = cluster.spec.tls?.client;
  const tls = client && {
    client: {
      serverSecretRef: secret,
      operatorClientSecretRef: client.operatorClientSecretRef && secret,
    },
  };
  const spec = merge(
    { ...cluster.spec, tls },
    {
      replicas: 1,
      additionalMetadata: { labels },
      affinity: { podAntiAffinity: null },
      topologySpreadConstraints: null,
    },
  );
  return asScratch(run, cluster, spec);
}

export const rehearse: EtcdStep = {
  name: 'rehearse',
  says: 'trying the restore in a temporary cluster',
  // With no old cluster there is nothing to lose, and the restore is its own rehearsal.
  when: ({ record }) => record.old !== undefined,
  async act(run) {
    const manifest = await scratchManifest(run);
    if (manifest.spec.tls) await provideCertificate(run);
    await verifyEtcd(run, await recoverEtcd(run, manifest));
  },
};

export const tidy: EtcdStep = {
  name: 'tidy',
  says: 'deleting the temporary cluster',
  when: rehearse.when,
  async act(run) {
    await removeCluster(run, scratchName(run), (live) => markOf(live) === run.record.id);
    const certificate = await run.session.api.get(certificateRef(run));
    if (certificate?.metadata.labels?.[LABELS.etcd] === run.plan.name)
      await run.session.api.delete(certificate);
  },
};
