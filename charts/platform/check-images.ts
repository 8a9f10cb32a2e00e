import { apiGroup, type Fields } from '../../core/manifest';
import { formatPath, type Path, valueAt } from '../../core/path';
import { type Problem, show } from '../../core/problem';
import { byName, locate, overridePath } from '../checks/locate';
import { subjectsOf } from '../checks/rendered';
import type { Rendering } from '../plans/rendering';
import type { Environment } from '../schema/environment';
import { replaceImage } from '../units/images';
import { sidecarImageOf } from './operators';

const PLACEHOLDER =
  /[<>{}$%]|(^|[/:.-])(undefined|null|xxx+|change[-_]?me|replace[-_]?me|placeholder|your[-_]\w+)($|[/:.@])|(^|[/:])(PROJECT|REGISTRY|REGION|IMAGE|VERSION|TAG)(_[A-Z]+)?($|[-/:.])/;
const SHOUTED = /\b(TODO|TBD|CHANGE[-_]?ME|REPLACE[-_]?ME|PLACEHOLDER|YOUR_\w+)\b/;
const REFERENCE =
  /^(([A-Za-z0-9][-.A-Za-z0-9]*|\[[\da-f:]+\])(:\d+)?\/)?[a-z0-9]([-._a-z0-9]|\/(?=[a-z0-9]))*(:\w[-.\w]{0,127})?(@sha(256|512):[\da-f]{64,128})?$/;

function imageFault({ target }: Environment, image: string): string | undefined {
  if (PLACEHOLDER.test(image) || SHOUTED.test(image)) {
    return 'still holds a placeholder; put in the real name';
  }
  if (!REFERENCE.test(image)) {
    return 'is not an image name; write it in lower case with no scheme, like "registry.example.org/api:1.4"';
  }
  const host = /^([^/:]+)(:\d+)?\//.exec(image)?.[1]?.toLowerCase() ?? '';
  return ['.svc', '.cluster.local', `.svc.${target.clusterDomain}`].some((end) =>
    host.endsWith(end),
  )
    ? "names a Service, but nodes pull images without the cluster's DNS; use a host that they can resolve"
    : undefined;
}

const IMAGE_FIELD =
  /(^spec\.imageName|([cC]ontainers|^spec\.images)\.\d+\.image|pgbouncer\.image|^data\.kopiaImage)$/;
const IMAGE_VARIABLES: readonly unknown[] = ['SIDECAR_IMAGE', 'OPERATOR_IMAGE_NAME'];
const SOLVER = '--acme-http01-solver-image=';

function imagesIn(root: unknown): (readonly [at: Path, image: string])[] {
  const found: (readonly [Path, string])[] = [];
  const visit = (value: unknown, at: Path): void => {
    if (typeof value === 'string') {
      if (value.startsWith(SOLVER)) found.push([at, value.slice(SOLVER.length)]);
      else if (IMAGE_FIELD.test(at.join('.'))) found.push([at, value]);
    }
    if (typeof value !== 'object' || value === null) return;
    const { name, value: held } = value as Fields;
    if (IMAGE_VARIABLES.includes(name) && typeof held === 'string') {
      found.push([[...at, 'value'], held]);
      return;
    }
    for (const [key, item] of Object.entries(value)) {
      visit(item, [...at, Array.isArray(value) ? Number(key) : key]);
    }
  };
  visit(root, []);
  return found;
}

const SETTINGS = [
  ['image'],
  ['sidecarImage'],
  ['kopiaImage'],
  ...['controller', 'cainjector', 'webhook', 'acmesolver'].map((part) => ['images', part]),
];

/** The setting that an image came from, which may be a replacement rule. */
function sourceOf(environment: Environment, path: string, image: string): string {
  const [replaced] =
    Object.entries(environment.images.replace).find(
      ([, to]) => image.startsWith(to) && imageFault(environment, to.replace(/\/*$/, '/a')),
    ) ?? [];
  if (replaced !== undefined) return formatPath(['images', 'replace', replaced]);
  const setting = SETTINGS.map((keys) => [...path.split('.'), ...keys]).find((keys) => {
    const given = valueAt(environment, keys);
    return typeof given === 'string' && replaceImage(environment, given) === image;
  });
  return setting ? formatPath(setting) : '';
}

/** Objects of other groups may hold templates where ours hold images. */
const RUNS_PODS = ['', 'apps', 'batch', 'postgresql.cnpg.io'];

export function checkImages(rendering: Rendering): Problem[] {
  const { environment, units } = rendering;
  // An application waits in its database's image, so each image is reported where it first occurs.
  const seen = new Set<string>();
  const faultOf = (image: string): string[] => {
    const fault = seen.has(image) ? undefined : imageFault(environment, image);
    seen.add(image);
    return fault ? [`${show(image)} ${fault}`] : [];
  };
  const outsideObjects = (path: string, image: string, fallback = `${path}.overrides`): Problem[] =>
    faultOf(image).map((message) => ({
      path: sourceOf(environment, path, image) || fallback,
      message,
    }));

  // Operations run these, whether or not an object names them.
  const forEtcd = rendering.etcd.flatMap(({ commandImage, etcdImage }) => [
    ...(commandImage ? outsideObjects('etcdOperator', commandImage, 'commandImage') : []),
    ...outsideObjects('etcdOperator', etcdImage, 'images.replace'),
  ]);
  const inBundles = units.flatMap(({ path, bundles }) =>
    imagesIn(bundles).flatMap(([, image]) => outsideObjects(path, image)),
  );
  const inObjects = subjectsOf(rendering)
    .filter(({ object }) => RUNS_PODS.includes(apiGroup(object)))
    .flatMap((subject) =>
      imagesIn(subject.object).flatMap(([keys, image]) =>
        faultOf(image).map((message) => {
          const at = byName(subject.object, keys);
          const path =
            !overridePath(subject, at) && sourceOf(environment, subject.unit.path, image);
          return path ? { path, message } : locate(subject, { at, message });
        }),
      ),
    );
  // Operations run the sidecar's image even where someone else installed the plugin.
  const sidecar = outsideObjects('plugin', sidecarImageOf(environment));
  // One bad replacement affects many images. Report it once.
  const problems = [...forEtcd, ...inBundles, ...inObjects, ...sidecar];
  return problems.filter(
    ({ path }, index) =>
      !path.startsWith('images.') || problems.findIndex((other) => other.path === path) === index,
  );
}
