<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.winnow</groupId>
    <artifactId>winnow-spark</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>winnow-spark-3.5_2.12</artifactId>

  <properties>
    <maven.compiler.release>8</maven.compiler.release>
  </properties>

  <build>
    <sourceDirectory>../src/main/java</sourceDirectory>
  </build>
</project>
