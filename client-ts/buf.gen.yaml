version: v2
inputs:
  - directory: ../proto
plugins:
  - local: [node, node_modules/ts-proto/protoc-gen-ts_proto]
    out: .
    strategy: all
    opt:
      - annotateFilesWithVersion=false
      - enumsAsLiterals=true
      - exportCommonSymbols=false
      - importSuffix=.js
      - outputIndex=true
      - outputJsonMethods=false
      - outputServices=generic-definitions
      - removeEnumPrefix=true
      - stringEnums=true
      - useExactTypes=false
