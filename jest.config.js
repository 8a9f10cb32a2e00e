// These packages are ES modules only, which Node can require and Jest cannot.
const ES_MODULES = [
  '@exodus|@noble|@peculiar|@scure|age-encryption|asn1js',
  // listr2, and what it draws with.
  'listr2|ansi-(escapes|regex|styles)|(slice|strip|wrap)-ansi|cli-(cursor|truncate)|log-update',
  'environment|get-east-asian-width|is-fullwidth-code-point|mimic-function|onetime',
  'restore-cursor|string-width',
  // Observable Plot, and the document that it draws in.
  '@observablehq|d3(-[a-z-]+)?|delaunator|internmap|isoformat|robust-predicates',
  'boolbase|css-(select|what)|cssomnom|dom(-serializer|elementtype|handler|utils)|entities|nth-check',
];

const project = (displayName, testMatch, more) => ({
  displayName,
  testMatch,
  transformIgnorePatterns: [`/node_modules/(?!(${ES_MODULES.join('|')})/)`],
  modulePathIgnorePatterns: ['<rootDir>/.keelson/'],
  transform: {
    '(\\.ts|/node_modules/.*\\.[cm]?js)$': [
      '@swc/jest',
      { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } },
    ],
  },
  moduleNameMapper: { '^keelson$': '<rootDir>/index.ts', '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1'] },
  ...more,
});

module.exports = {
  // A limit for hangs only: no test asserts on how long anything takes.
  testTimeout: 30 * 60_000,
  // Jest would leave one core idle, which on two is half the machine.
  maxWorkers: Math.min(4, require('node:os').availableParallelism()),
  projects: [
    project('unit', ['<rootDir>/test/**/*.test.ts'], {
      testPathIgnorePatterns: ['<rootDir>/test/(e2e|package|upstream)/'],
    }),
    project('upstream', ['<rootDir>/test/upstream/**/*.test.ts']),
    project('package', ['<rootDir>/test/package/**/*.test.ts']),
    project('e2e', ['<rootDir>/test/e2e/**/*.test.ts']),
  ],
};
