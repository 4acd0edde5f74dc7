# The literature's class splits. A class's label is its index in `known`.
# Where `unknown` is omitted, it is all other classes of the dataset.
# arpl: github.com/iCGY96/ARPL, split.py, which SLCPL and Vaze et al. use too, in Vaze's order.
# neal: github.com/lwneal/counterfactual-open-set. Its TinyImageNet splits cannot be recovered.
arpl:
  mnist:
    - known: ["2", "4", "5", "9", "8", "3"]
    - known: ["3", "2", "6", "9", "4", "0"]
    - known: ["5", "8", "3", "2", "4", "6"]
    - known: ["3", "7", "8", "4", "0", "5"]
    - known: ["6", "3", "4", "9", "8", "2"]
  svhn:
    - known: ["5", "3", "7", "2", "8", "6"]
    - known: ["3", "8", "7", "6", "2", "5"]
    - known: ["8", "9", "4", "7", "2", "1"]
    - known: ["3", "8", "2", "5", "0", "6"]
    - known: ["4", "9", "2", "7", "1", "0"]
  cifar10:
    - known: [airplane, frog, deer, truck, automobile, horse]
    - known: [horse, frog, deer, truck, airplane, automobile]
    - known: [automobile, dog, horse, cat, truck, deer]
    - known: [ship, frog, automobile, truck, airplane, horse]
    - known: [bird, deer, automobile, horse, truck, frog]
  cifar-plus10:
    - known: [deer, horse, truck, automobile]
      unknown: [dolphin, couch, aquarium_fish, bottle, bicycle, apple, man, oak_tree, mountain, sea]
    - known: [frog, horse, automobile, truck]
      unknown: [lawn_mower, bottle, mountain, lamp, shark, plain, motorcycle, dolphin, whale, sea]
    - known: [truck, frog, automobile, horse]
      unknown: [bicycle, bottle, mountain, lamp, shark, plain, motorcycle, whale, dolphin, sea]
    - known: [frog, deer, truck, automobile]
      unknown: [whale, plain, dolphin, shark, man, mountain, road, worm, bicycle, sea]
    - known: [automobile, airplane, truck, ship]
      unknown: [forest, baby, bear, wolf, man, chimpanzee, possum, porcupine, tiger, lion]
  cifar-plus50:
    - known: [deer, horse, truck, automobile]
      unknown: [crocodile, wardrobe, dinosaur, snail, tiger, crab, rocket, motorcycle, skunk, bed, pine_tree, turtle, keyboard, pear, lobster, lamp, snake, chair, woman, maple_tree, raccoon, rose, trout, skyscraper, lawn_mower, sweet_pepper, worm, flatfish, orange, seal, baby, whale, chimpanzee, shark, table, road, girl, boy, otter, plain, dolphin, couch, aquarium_fish, bottle, bicycle, apple, man, oak_tree, mountain, sea]
    - known: [frog, horse, automobile, truck]
      unknown: [rabbit, wolf, telephone, cockroach, lobster, ray, baby, bear, trout, woman, spider, dinosaur, poppy, sunflower, forest, skyscraper, apple, girl, bed, can, orchid, boy, worm, oak_tree, tank, aquarium_fish, couch, raccoon, cup, table, cloud, palm_tree, skunk, man, chimpanzee, seal, otter, road, bicycle, rocket, lawn_mower, bottle, mountain, lamp, shark, plain, motorcycle, dolphin, whale, sea]
    - known: [truck, frog, automobile, horse]
      unknown: [chair, sweet_pepper, rabbit, wolf, wardrobe, baby, turtle, can, ray, dinosaur, poppy, forest, cockroach, woman, bed, telephone, girl, orchid, apple, trout, oak_tree, raccoon, tank, table, palm_tree, boy, aquarium_fish, skyscraper, couch, otter, chimpanzee, worm, seal, lawn_mower, cloud, skunk, cup, road, rocket, man, bicycle, bottle, mountain, lamp, shark, plain, motorcycle, whale, dolphin, sea]
    - known: [frog, deer, truck, automobile]
      unknown: [tulip, sunflower, snail, possum, bed, forest, poppy, palm_tree, rose, apple, chair, cup, ray, butterfly, table, orange, trout, dinosaur, tank, baby, oak_tree, sweet_pepper, skunk, girl, boy, chimpanzee, seal, woman, otter, aquarium_fish, lawn_mower, skyscraper, couch, raccoon, rocket, bottle, motorcycle, orchid, lamp, cloud, whale, plain, dolphin, shark, man, mountain, road, worm, bicycle, sea]
    - known: [automobile, airplane, truck, ship]
      unknown: [maple_tree, bee, cattle, apple, poppy, turtle, pine_tree, rabbit, orchid, rose, fox, otter, cloud, kangaroo, seal, skyscraper, orange, elephant, snake, willow_tree, snail, crocodile, tulip, caterpillar, sunflower, mouse, woman, flatfish, aquarium_fish, skunk, sweet_pepper, beaver, mushroom, girl, squirrel, boy, shrew, raccoon, hamster, leopard, forest, baby, bear, wolf, man, chimpanzee, possum, porcupine, tiger, lion]
  tinyimagenet:
    - known: [n03447447, n04179913, n01950731, n02509815, n07920052, n03814639, n02815834, n04133789, n02841315, n04501370, n03980874, n01917289, n02917067, n04540053, n02279972, n09332890, n04275548, n02793495, n01629819, n03977966]
    - known: [n09428293, n04399382, n03042490, n02666196, n02504458, n03980874, n02699494, n07720875, n03026506, n02132136, n02113799, n02074367, n12267677, n02206856, n03977966, n01984695, n07747607, n01983481, n02963159, n02795169]
    - known: [n07579787, n01443537, n03763968, n02099601, n02892201, n02909870, n07873807, n02321529, n03980874, n03085013, n02123394, n04275548, n02099712, n02669723, n03649909, n02410509, n02415577, n03977966, n04417672, n03089624]
    - known: [n03201208, n02165456, n04371430, n07579787, n07768694, n04366367, n04532670, n07873807, n02927161, n09256479, n04023962, n04487081, n02268443, n01910747, n04275548, n01855672, n02841315, n04596742, n07920052, n07871810]
    - known: [n03126707, n01768244, n04146614, n04285008, n01443537, n04118538, n02123394, n02074367, n07768694, n02917067, n02002724, n02056570, n03014705, n02099601, n02165456, n04532670, n03388043, n07579787, n03447447, n04532106]
neal:
  mnist:
    - known: ["0", "1", "2", "4", "5", "9"]
    - known: ["0", "3", "5", "7", "8", "9"]
    - known: ["0", "1", "5", "6", "7", "8"]
    - known: ["3", "4", "5", "7", "8", "9"]
    - known: ["0", "1", "2", "3", "7", "8"]
  svhn:
    - known: ["0", "1", "2", "4", "5", "9"]
    - known: ["0", "3", "5", "7", "8", "9"]
    - known: ["0", "1", "5", "6", "7", "8"]
    - known: ["3", "4", "5", "7", "8", "9"]
    - known: ["0", "1", "2", "3", "7", "8"]
  cifar10:
    - known: [airplane, automobile, bird, deer, dog, truck]
    - known: [airplane, cat, dog, horse, ship, truck]
    - known: [airplane, automobile, dog, frog, horse, ship]
    - known: [cat, deer, dog, horse, ship, truck]
    - known: [airplane, automobile, bird, cat, horse, ship]
  cifar-plus10:
    - known: [airplane, automobile, ship, truck]
      unknown: [aquarium_fish, baby, bear, beaver, bee, beetle, boy, butterfly, camel, caterpillar]
  cifar-plus50:
    - known: [airplane, automobile, ship, truck]
      unknown: [aquarium_fish, baby, bear, beaver, bee, beetle, boy, butterfly, camel, caterpillar, cattle, chimpanzee, cockroach, crab, crocodile, dinosaur, dolphin, elephant, flatfish, fox, girl, hamster, kangaroo, leopard, lion, lizard, lobster, man, mouse, otter, porcupine, possum, rabbit, raccoon, ray, seal, shark, shrew, skunk, snail, snake, spider, squirrel, tiger, trout, turtle, whale, wolf, woman, worm]
# The official classes. Some copies of the dataset add others.
tinyimagenet_wnids: [n01443537, n01629819, n01641577, n01644900, n01698640, n01742172, n01768244, n01770393, n01774384, n01774750, n01784675, n01855672, n01882714, n01910747, n01917289, n01944390, n01945685, n01950731, n01983481, n01984695, n02002724, n02056570, n02058221, n02074367, n02085620, n02094433, n02099601, n02099712, n02106662, n02113799, n02123045, n02123394, n02124075, n02125311, n02129165, n02132136, n02165456, n02190166, n02206856, n02226429, n02231487, n02233338, n02236044, n02268443, n02279972, n02281406, n02321529, n02364673, n02395406, n02403003, n02410509, n02415577, n02423022, n02437312, n02480495, n02481823, n02486410, n02504458, n02509815, n02666196, n02669723, n02699494, n02730930, n02769748, n02788148, n02791270, n02793495, n02795169, n02802426, n02808440, n02814533, n02814860, n02815834, n02823428, n02837789, n02841315, n02843684, n02883205, n02892201, n02906734, n02909870, n02917067, n02927161, n02948072, n02950826, n02963159, n02977058, n02988304, n02999410, n03014705, n03026506, n03042490, n03085013, n03089624, n03100240, n03126707, n03160309, n03179701, n03201208, n03250847, n03255030, n03355925, n03388043, n03393912, n03400231, n03404251, n03424325, n03444034, n03447447, n03544143, n03584254, n03599486, n03617480, n03637318, n03649909, n03662601, n03670208, n03706229, n03733131, n03763968, n03770439, n03796401, n03804744, n03814639, n03837869, n03838899, n03854065, n03891332, n03902125, n03930313, n03937543, n03970156, n03976657, n03977966, n03980874, n03983396, n03992509, n04008634, n04023962, n04067472, n04070727, n04074963, n04099969, n04118538, n04133789, n04146614, n04149813, n04179913, n04251144, n04254777, n04259630, n04265275, n04275548, n04285008, n04311004, n04328186, n04356056, n04366367, n04371430, n04376876, n04398044, n04399382, n04417672, n04456115, n04465501, n04486054, n04487081, n04501370, n04507155, n04532106, n04532670, n04540053, n04560804, n04562935, n04596742, n04597913, n06596364, n07579787, n07583066, n07614500, n07615774, n07695742, n07711569, n07715103, n07720875, n07734744, n07747607, n07749582, n07753592, n07768694, n07871810, n07873807, n07875152, n07920052, n09193705, n09246464, n09256479, n09332890, n09428293, n12267677]
