<testsuite><testcase name="passes"/><testcase name="later"><skipped/></testcase></testsuite>
