nodetide_library(devices "devices;devices/cel" PUBLIC messages PRIVATE PkgConfig::RE2)
nodetide_library(planning "capacity;cluster;cost;fit;templates;scale_up;scale_up/origins;scale_down;scale_down/methods;scale_down/gates;scale_down/moves"
                 PUBLIC messages devices PRIVATE PkgConfig::RE2)
