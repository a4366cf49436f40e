// Prints Mocha's usual output, and writes a JUnit report that names each test's file for Shortlist.
const { Spec, XUnit } = require("mocha").reporters;

module.exports = function (runner, options) {
  new Spec(runner, options);
  const output = `${process.env.SHORTLIST_REPORTS}/mocha.xml`;
  return new XUnit(runner, { ...options, reporterOptions: { output } });
};
