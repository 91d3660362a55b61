qualify_module(report USES gate LIBRARIES pugixml::pugixml)
