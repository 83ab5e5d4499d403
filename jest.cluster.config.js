import base from './jest.config.js';

export default {
  ...base,
  roots: ['<rootDir>/test/contract/cluster'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/contract/cluster/install.js',
};
