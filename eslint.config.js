const jest = require('eslint-plugin-jest');
const typescript = require('typescript-eslint');

// Imports point one way: a layer may import those below it, and none beside or above it.
const LAYERS = [['constructs'], ['charts'], ['operations', 'review'], ['cli', 'stacks']];
const PURE = ['constructs', 'charts'];

function layerRules(layer, level) {
  const forbidden = LAYERS.slice(level)
    .flat()
    .filter((other) => other !== layer);
  const patterns = [
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: 'imports point one way' },
  ];
  if (layer !== 'stacks') {
    patterns.push({ regex: '^@pulumi/', message: 'only stacks/ imports Pulumi' });
  }
  const syntax = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\u002f')}/]`,
    message,
  }));
  const rules = {};
  if (PURE.includes(layer)) {
    const message = `${layer}/ never touches the network, files, the clock or the environment`;
    patterns.push({ regex: '^(node:(?!crypto$)|@kubernetes/)', message });
    rules['no-restricted-globals'] = ['error', 'process', 'fetch', 'setTimeout', 'performance'];
    syntax.push(
      { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message },
      { selector: 'MemberExpression[object.name="Date"][property.name="now"]', message },
    );
  }
  rules['no-restricted-imports'] = ['error', { patterns }];
  rules['no-restricted-syntax'] = ['error', ...syntax];
  return { files: [`${layer}/**/*.ts`], rules };
}

module.exports = typescript.config(
  { ignores: ['dist', 'cdk8s.out', 'manifests', '.keelson'] },
  typescript.configs.strict,
  {
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
    },
  },
  ...LAYERS.flatMap((layers, level) => layers.map((layer) => layerRules(layer, level))),
  { files: ['**/*.js', '**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['test/**/*.ts'],
    plugins: { jest },
    rules: {
      ...jest.configs['flat/recommended'].rules,
      'jest/expect-expect': ['error', { assertFunctionNames: ['expect', 'expect*'] }],
      '@typescript-eslint/no-non-null-assertion': 'off',
      '@typescript-eslint/no-explicit-any': 'off',
    },
  },
);
