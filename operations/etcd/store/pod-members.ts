import type { EtcdPlan } from '../../../charts/plans/etcd-plan';
import type { Fields } from '../../../core/manifest';
import {
  ETCD_CLIENT_PORT,
  type EtcdClusterManifest,
  type EtcdClusterSpec,
} from '../../../upstream/etcd/etcd-manifest';
import { projection, runTaskPod, type TaskSession } from '../../runtime/task-pod';
import type { EtcdMembers, MemberReading } from '../../session/members';
import { etcdTask } from './etcd-task';
import { etcdctlArguments, memberReading, rootLogin, rootSecretOf } from './etcdctl';

const TLS_FOLDER = '/tls';

/** Only the keys that a client needs: the server's Secret holds its private key too. */
function credentials(spec: EtcdClusterSpec): { env: Fields[]; sources: Fields[] } {
  const { serverSecretRef: server, operatorClientSecretRef: client } = spec.tls?.client ?? {};
  const files = [
    { variable: 'ETCDCTL_CACERT', secret: server, key: 'ca.crt' },
    { variable: 'ETCDCTL_CERT', secret: client, key: 'tls.crt' },
    { variable: 'ETCDCTL_KEY', secret: client, key: 'tls.key' },
  ].filter(({ secret }) => secret);
  const paths = files.map(({ variable, key }) => ({
    name: variable,
    value: `${TLS_FOLDER}/${key}`,
  }));
  return {
    env: [...paths, ...rootLogin(rootSecretOf(spec))],
    sources: files.map(({ secret, key }) => ({
      secret: { name: secret?.name, items: [{ key, path: key }] },
    })),
  };
}

/** etcd's image has no shell, so each question to each member is a container of its own. */
export class PodMembers implements EtcdMembers {
  constructor(private readonly session: TaskSession) {}

  async read(
    plan: EtcdPlan,
    { metadata, spec }: EtcdClusterManifest,
    members: readonly string[],
    revision: number,
  ): Promise<MemberReading[]> {
    if (members.length === 0) return [];
    const { env, sources } = credentials(spec);
    const { mounts, volumes } = projection('tls', TLS_FOLDER, sources);
    const scheme = spec.tls?.client ? 'https' : 'http';
    const containers = members.flatMap((member, index) => {
      const host = `${member}.${metadata.name}.${plan.namespace}.svc`;
      const questions = etcdctlArguments(`${scheme}://${host}:${ETCD_CLIENT_PORT}`, revision);
      return (['keys', 'hash'] as const).map((question) => ({
        name: `${question}-${index}`,
        image: plan.etcdImage,
        command: ['/usr/local/bin/etcdctl', ...questions[question]],
        env,
        resources: { requests: { cpu: '10m', memory: '32Mi' } },
        volumeMounts: mounts,
      }));
    });
    const task = etcdTask(plan, {
      task: 'members',
      containers,
      volumes,
      status: 'asking the members',
      reason: 'TimedOut',
    });
    const logs = await runTaskPod(this.session, task);
    return members.map((member, index) => {
      const [keys = '', hash = ''] = logs.slice(2 * index);
      return memberReading(member, { keys, hash });
    });
  }
}
