// The files around the environments. What a clone has too is read from the package's one copy.
import { addLines, createOrKeep, type Edit, existingText } from './edits';
import { ownFilesBelow, ownText } from './own-package';

export const PROGRAM = 'pulumi-program.js';
const WORKFLOWS = 'templates/github';

// Pulumi picks `import` or `require` by the package's type, whatever the file's extension.
const PROGRAMS = {
  commonjs: "module.exports = require('keelson/pulumi').deployStack();\n",
  module: "export { deployStack as default } from 'keelson/pulumi';\n",
};

const CDK8S = `language: typescript
# These flags keep npx from looking for that name in the registry.
app: npx --no --offline -- keelson synth
# cdk8s wipes this folder on every run.
output: cdk8s.out
`;

// Environment files are never compiled, and their loader resolves imports as a bundler does.
const TSCONFIG = `{
  "compilerOptions": {
    "target": "es2023",
    "module": "preserve",
    "strict": true,
    "noEmit": true,
    "skipLibCheck": true,
    "types": ["node"]
  },
  "include": ["stacks"]
}
`;

/** Pulumi takes any of these, so a new Pulumi.yaml could hide the user's project. */
export function pulumiProjectFile(folder: string): string {
  const exists = (file: string): boolean => existingText(folder, file) !== undefined;
  return ['Pulumi.json', 'Pulumi.yaml', 'Pulumi.yml'].find(exists) ?? 'Pulumi.yaml';
}

function stackSettings(file: string): string {
  return `# Settings live in ${file}. This file holds secret config and the secrets provider.
config:
  pulumi:disable-default-providers:
    - kubernetes
`;
}

/** Another program's stack of that name would obey new settings too, and lose its provider. */
export function stackEdits(folder: string, name: string, file: string): Edit[] {
  const edit = createOrKeep(folder, `Pulumi.${name}.yaml`, stackSettings(file));
  const isForeign = existingText(folder, pulumiProjectFile(folder))?.includes(PROGRAM) === false;
  return isForeign && edit.action === 'created' ? [] : [edit];
}

export function projectEdits(folder: string, packageType: unknown): Edit[] {
  return [
    createOrKeep(folder, pulumiProjectFile(folder), ownText('Pulumi.yaml')),
    createOrKeep(folder, PROGRAM, packageType === 'module' ? PROGRAMS.module : PROGRAMS.commonjs),
    createOrKeep(folder, 'cdk8s.yaml', CDK8S),
    createOrKeep(folder, 'tsconfig.json', TSCONFIG),
    ...ownFilesBelow(WORKFLOWS).map((file) =>
      createOrKeep(folder, file.replace(WORKFLOWS, '.github'), ownText(file)),
    ),
    addLines(folder, '.gitignore', [
      ['node_modules/', /^(\*\*)?\/?node_modules\/?\s*$/m],
      ['cdk8s.out/', /^(\*\*)?\/?cdk8s\.out\/?\s*$/m],
    ]),
    addLines(
      folder,
      '.npmrc',
      [['yes=false', /^\s*yes\b/m]],
      'Before "npm install", "npx keelson" would fetch whatever has that name in the registry.',
    ),
  ];
}
