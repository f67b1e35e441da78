nodetide_library(actors "runtime;cluster;node_group;scale_up;scale_down;reporter"
                 PUBLIC bus planning recording PRIVATE ${CAF_CORE})
nodetide_library(watch watch PUBLIC providers)
nodetide_library(executor executor PUBLIC bus providers)
