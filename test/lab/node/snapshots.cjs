// Stands in for the snapshot controller and a CSI driver, by copying the folders of volumes.cjs.
// A copy is not atomic as a snapshot is. But a hot snapshot lies between pg_backup_start and
// pg_backup_stop, and there any copy is sound.
// Usage: snapshots.cjs KUBECONFIG VOLUMES_FOLDER SNAPSHOTS_FOLDER
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const https = require('node:https');
const path = require('node:path');
const { json } = require('node:stream/consumers');
const { setTimeout: delay } = require('node:timers/promises');
const { promisify } = require('node:util');

const DRIVER = 'keelson.lab/folder';
const GROUP = 'snapshot.storage.k8s.io';
const [CORE, SNAPSHOTS] = ['/api/v1', `/apis/${GROUP}/v1`];

const [kubeconfig, volumesRoot, snapshotsRoot] = process.argv.slice(2);
const config = JSON.parse(fs.readFileSync(kubeconfig, 'utf8'));
const { server, 'certificate-authority-data': ca } = config.clusters[0].cluster;
const agent = new https.Agent({ ca: Buffer.from(ca, 'base64'), keepAlive: true });

function open(url, method = 'GET', body = undefined) {
  const type = method === 'PATCH' ? 'merge-patch+json' : 'json';
  const authorization = `Bearer ${config.users[0].user.token}`;
  const headers = { authorization, 'content-type': `application/${type}` };
  return new Promise((resolve, reject) => {
    const outgoing = https.request(server + url, { method, headers, agent }, resolve);
    outgoing.on('error', reject).end(body && JSON.stringify(body));
  });
}

async function api(url, ...request) {
  const answer = await json(await open(url, ...request));
  if (answer.status === 'Failure' && answer.reason !== 'AlreadyExists')
    throw new Error(`${url}: ${answer.message}`);
  return answer;
}

const list = async (url) => (await api(url)).items;

/** PostgreSQL removes and renames files meanwhile, and replay makes up for each. */
async function copy(from, to) {
  await fs.promises.rm(to, { recursive: true, force: true });
  fs.mkdirSync(path.dirname(to), { recursive: true });
  fs.accessSync(from);
  await promisify(execFile)('cp', ['-aT', '--reflink=auto', from, to]).catch((error) => {
    const complaints = error.stderr.trim().split('\n');
    if (!complaints.every((line) => line.endsWith('No such file or directory'))) throw error;
  });
}

function bytesOf(size) {
  const [, amount, unit] = /^([\d.]+)([KMGT]i)?/.exec(size);
  return amount * 1024 ** ['', 'Ki', 'Mi', 'Gi', 'Ti'].indexOf(unit ?? '');
}

async function cut({ metadata: { name, namespace, uid }, spec }, claims) {
  const report = (status) =>
    api(`${SNAPSHOTS}/namespaces/${namespace}/volumesnapshots/${name}/status`, 'PATCH', { status });
  const classes = await list(`${SNAPSHOTS}/volumesnapshotclasses`);
  const found = classes.find((it) => it.metadata.name === spec.volumeSnapshotClassName);
  const claim = within(claims, namespace, spec.source.persistentVolumeClaimName);
  if (found?.driver !== DRIVER || !claim?.spec.volumeName)
    return report({ error: { message: `it needs a bound claim, and a class of ${DRIVER}` } });
  const volume = await api(`${CORE}/persistentvolumes/${claim.spec.volumeName}`);
  const content = `snapcontent-${uid}`;
  const creationTime = new Date().toISOString();
  await api(`${SNAPSHOTS}/volumesnapshotcontents`, 'POST', {
    apiVersion: `${GROUP}/v1`,
    kind: 'VolumeSnapshotContent',
    metadata: { name: content },
    spec: {
      driver: DRIVER,
      deletionPolicy: found.deletionPolicy,
      source: { volumeHandle: volume.metadata.name },
      volumeSnapshotRef: { name, namespace, uid },
    },
  });
  await copy(volume.spec.hostPath.path, path.join(snapshotsRoot, content));
  const restoreSize = volume.spec.capacity.storage;
  const bound = { boundVolumeSnapshotContentName: content, creationTime, restoreSize };
  return report({ ...bound, readyToUse: true });
}

function within(objects, namespace, name) {
  return objects.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
}

/** As with a real driver, the claim waits for as long as its snapshot is missing or too large. */
async function fill({ metadata: { name, namespace, uid }, spec }, snapshots) {
  const { status } = within(snapshots, namespace, spec.dataSourceRef.name) ?? {};
  const { storage } = spec.resources.requests;
  if (!status?.readyToUse || bytesOf(status.restoreSize) > bytesOf(storage)) return;
  const volumeName = `pvc-${uid}`;
  const volumes = await list(`${CORE}/persistentvolumes`);
  if (volumes.some(({ metadata }) => metadata.name === volumeName)) return;
  const folder = path.join(volumesRoot, volumeName);
  await copy(path.join(snapshotsRoot, status.boundVolumeSnapshotContentName), folder);
  await api(`${CORE}/persistentvolumes`, 'POST', {
    // By this, volumes.cjs disposes of it.
    metadata: { name: volumeName, annotations: { 'pv.kubernetes.io/provisioned-by': DRIVER } },
    spec: {
      storageClassName: spec.storageClassName,
      accessModes: spec.accessModes,
      capacity: { storage },
      hostPath: { path: folder, type: 'Directory' },
      claimRef: { kind: 'PersistentVolumeClaim', apiVersion: 'v1', name, namespace, uid },
      persistentVolumeReclaimPolicy: 'Delete',
    },
  });
}

async function drop({ metadata: { name } }) {
  await fs.promises.rm(path.join(snapshotsRoot, name), { recursive: true, force: true });
  await api(`${SNAPSHOTS}/volumesnapshotcontents/${name}`, 'DELETE');
}

const awaitsSnapshot = ({ metadata, spec }) =>
  spec.dataSourceRef?.kind === 'VolumeSnapshot' &&
  metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] === DRIVER &&
  !(spec.volumeName || metadata.deletionTimestamp);

async function reconcile() {
  const contents = await list(`${SNAPSHOTS}/volumesnapshotcontents`);
  const snapshots = await list(`${SNAPSHOTS}/volumesnapshots`);
  const claims = await list(`${CORE}/persistentvolumeclaims`);
  const isOrphan = ({ spec }) =>
    spec.deletionPolicy === 'Delete' &&
    !snapshots.some(({ metadata }) => metadata.uid === spec.volumeSnapshotRef.uid);
  const results = await Promise.allSettled([
    ...snapshots.filter(({ status }) => !status).map((snapshot) => cut(snapshot, claims)),
    ...claims.filter(awaitsSnapshot).map((claim) => fill(claim, snapshots)),
    ...contents.filter(isOrphan).map(drop),
  ]);
  for (const { reason } of results) if (reason) throw reason;
}

// One pass at a time, and only after a watch has reported something.
let passes = Promise.resolve();
let isQueued = false;

function queuePass() {
  if (isQueued) return;
  isQueued = true;
  passes = passes.then(async () => {
    await delay(200);
    isQueued = false;
    await reconcile().catch((error) => {
      console.error(error);
      setTimeout(queuePass, 2000);
    });
  });
}

async function follow(url) {
  for (; ; await delay(2000)) {
    try {
      const events = await open(`${url}?watch=true`);
      // A lab that was started with --no-build may lack the CRDs.
      for await (const event of events) if (event && events.statusCode === 200) queuePass();
    } catch (error) {
      console.error(error);
    }
  }
}

follow(`${SNAPSHOTS}/volumesnapshots`);
follow(`${CORE}/persistentvolumeclaims`);
