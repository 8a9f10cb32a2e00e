// Gives each claim a fresh host folder. Kubernetes' built-in host path provisioner cannot serve:
// its folders are fixed under /tmp and only root may write to them.
// For the class lab-sized, it mounts a tmpfs of the claim's size there, and expands it on request.
// Usage: volumes.cjs KUBECONFIG FOLDER
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const https = require('node:https');
const path = require('node:path');
const { text } = require('node:stream/consumers');
const { setTimeout: delay } = require('node:timers/promises');

const SIZED = 'keelson.lab/sized';
const PROVISIONERS = ['keelson.lab/folder', SIZED];
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

const [kubeconfig, root] = process.argv.slice(2);
const { clusters, users } = JSON.parse(fs.readFileSync(kubeconfig, 'utf8'));
const { cluster } = clusters[0];

async function request(method, resource, body = '') {
  const outgoing = https.request(`${cluster.server}/api/v1/${resource}`, {
    method,
    ca: Buffer.from(cluster['certificate-authority-data'], 'base64'),
    headers: {
      authorization: `Bearer ${users[0].user.token}`,
      'content-type': `application/${method === 'PATCH' ? 'merge-patch+' : ''}json`,
      'content-length': Buffer.byteLength(body),
    },
  });
  outgoing.on('error', console.error).end(body);
  const [response] = await once(outgoing, 'response');
  if (response.statusCode < 300) return response;
  throw new Error(`${method} ${resource}: ${await text(response)}`);
}

async function call(method, resource, body) {
  return JSON.parse(await text(await request(method, resource, JSON.stringify(body))));
}

const volumeName = (claim) => `pvc-${claim.metadata.uid}`;

const provisionerOf = ({ annotations }) =>
  annotations?.['volume.kubernetes.io/storage-provisioner'];

// The kubelet and containerd share a mount namespace, and their mounts go when that does.
function onNode(...command) {
  const [pid] = fs.readFileSync(path.join(root, '../pids/containerd'), 'utf8').split(' ');
  execFileSync('nsenter', [`--mount=/proc/${pid}/ns/mnt`, ...command]);
}

function bytesOf(quantity) {
  const [, amount, prefix, binary] = /^(\d+)([kKMGT]?)(i?)$/.exec(quantity);
  return amount * (binary ? 1024 : 1000) ** (prefix ? 'KMGT'.indexOf(prefix.toUpperCase()) + 1 : 0);
}

const sizeOption = ({ spec }) => `size=${bytesOf(spec.resources.requests.storage)}`;

const needsVolume = ({ metadata, spec }) =>
  PROVISIONERS.includes(provisionerOf(metadata)) &&
  !metadata.deletionTimestamp &&
  !spec.volumeName &&
  // An empty folder would pass for the clone or snapshot that was asked for.
  !spec.dataSourceRef;

const needsExpansion = ({ metadata, spec, status }) =>
  provisionerOf(metadata) === SIZED &&
  status.phase === 'Bound' &&
  bytesOf(spec.resources.requests.storage) > bytesOf(status.capacity.storage);

const isDisposable = ({ metadata, spec, status }) =>
  PROVISIONERS.includes(metadata.annotations?.[PROVISIONED_BY]) &&
  status.phase === 'Released' &&
  spec.persistentVolumeReclaimPolicy === 'Delete';

async function provision(claim) {
  const { name, namespace, uid } = claim.metadata;
  const folder = path.join(root, volumeName(claim));
  fs.mkdirSync(folder, { recursive: true });
  fs.chmodSync(folder, 0o777);
  const provisioner = provisionerOf(claim.metadata);
  if (provisioner === SIZED)
    onNode('mount', '-t', 'tmpfs', '-o', `${sizeOption(claim)},mode=777`, 'lab', folder);
  await call('POST', 'persistentvolumes', {
    metadata: {
      name: volumeName(claim),
      annotations: { [PROVISIONED_BY]: provisioner },
    },
    spec: {
      accessModes: claim.spec.accessModes,
      capacity: { storage: claim.spec.resources.requests.storage },
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      hostPath: { path: folder, type: 'Directory' },
      persistentVolumeReclaimPolicy: 'Delete',
      storageClassName: claim.spec.storageClassName,
    },
  });
}

async function expand(claim) {
  const { name, namespace } = claim.metadata;
  const { volumeName: volume, resources } = claim.spec;
  onNode('mount', '-o', `remount,${sizeOption(claim)}`, path.join(root, volume));
  await call('PATCH', `persistentvolumes/${volume}`, { spec: { capacity: resources.requests } });
  await call('PATCH', `namespaces/${namespace}/persistentvolumeclaims/${name}/status`, {
    status: { capacity: resources.requests },
  });
}

async function dispose({ metadata: { name, resourceVersion, annotations } }) {
  // The precondition keeps the data of a volume that has just been changed to Retain.
  await call('DELETE', `persistentvolumes/${name}`, { preconditions: { resourceVersion } });
  if (annotations[PROVISIONED_BY] === SIZED) onNode('umount', '--lazy', path.join(root, name));
  await fs.promises.rm(path.join(root, name), { recursive: true, force: true });
}

async function reconcile() {
  const { items: claims } = await call('GET', 'persistentvolumeclaims');
  const { items: volumes } = await call('GET', 'persistentvolumes');
  const existing = new Set(volumes.map((volume) => volume.metadata.name));
  const waiting = claims.filter((claim) => needsVolume(claim) && !existing.has(volumeName(claim)));
  const results = await Promise.allSettled([
    ...waiting.map(provision),
    ...claims.filter(needsExpansion).map(expand),
    ...volumes.filter(isDisposable).map(dispose),
  ]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

// The API is asked only after a watch has reported a change, so an idle lab costs next to nothing.
let changed = true;

async function watch(resource) {
  const events = await request('GET', `${resource}?watch=true`);
  events.on('data', () => (changed = true));
  await once(events, 'close');
}

async function reconcileChanges() {
  if (!changed) return;
  changed = false;
  await reconcile();
}

async function forever(step) {
  for (;;) {
    try {
      await step();
      await delay(200);
    } catch (error) {
      console.error(error);
      changed = true;
      await delay(2000);
    }
  }
}

forever(() => watch('persistentvolumeclaims'));
forever(() => watch('persistentvolumes'));
forever(reconcileChanges);
