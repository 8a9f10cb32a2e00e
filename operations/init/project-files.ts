// The files around the environments. What a clone has too is read from the package's one copy.
import { addLines, createOrKeep, type Edit } from './edits';
import { ownFilesBelow, ownText } from './own-package';

export const PROGRAM = 'pulumi-program.js';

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

export function stackSettings(file: string): string {
  return `# Settings live in ${file}. This file holds secret config and the secrets provider.
config:
  pulumi:disable-default-providers:
    - kubernetes
`;
}

export function projectEdits(folder: string, packageType: unknown): Edit[] {
  const files: [file: string, content: string][] = [
    ['Pulumi.yaml', ownText('Pulumi.yaml')],
    [PROGRAM, packageType === 'module' ? PROGRAMS.module : PROGRAMS.commonjs],
    ['cdk8s.yaml', CDK8S],
    ['tsconfig.json', TSCONFIG],
    ...ownFilesBelow('.github').map((file): [string, string] => [file, ownText(file)]),
  ];
  return [
    ...files.map(([file, content]) => createOrKeep(folder, file, content)),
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
